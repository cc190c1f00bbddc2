"""The Cox model, and conditional logistic regression."""

from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import require_choice
from splinefit.likelihoods.families.poisson import QuasiPoisson
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.survival.coupled import CoupledLikelihood, Coupling, Outcomes
from splinefit.likelihoods.survival.matched_sets import MatchedSets
from splinefit.likelihoods.survival.risk_sets import RiskSets
from splinefit.records import value_record

TIES = ("efron", "breslow")


class Events(QuasiPoisson):
    """Given the sets in which they are compared, events vary as counts do."""

    links = ("log",)  # type: ignore[assignment]
    known_scale = 1.0
    response_range = "0 or 1"

    @property
    def has_likelihood(self) -> bool:
        return True

    def in_range(self, y: Floats) -> Booleans:
        return (y == 0) | (y == 1)


@dataclass(frozen=True, kw_only=True)
class Cox(Events):
    """The proportional hazards model, which ``Surv()`` on the left of a formula selects.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        How events at one time share their risk set. Efron's is the default of R's ``coxph``, and
        the more accurate. mgcv's ``cox.ph`` uses Breslow's.

    Examples
    --------
    >>> Cox(ties="breslow").description
    "cox (Breslow's ties)"
    """

    ties: str = "efron"

    name = "cox"
    _gives = "a relative hazard"
    _remedy = "Use survival()."

    def __post_init__(self) -> None:
        require_choice("ties", self.ties, TIES)

    @property
    def description(self) -> str:
        return f"cox ({self.ties.capitalize()}'s ties)"


@dataclass(frozen=True)
class ConditionalBinomial(Events):
    """The binomial family in a formula with ``strata()``."""

    name = "conditional binomial"
    _gives = "relative odds"
    _remedy = "Use contrast() for odds ratios."


@value_record
class PartialLikelihood(CoupledLikelihood):
    cox: Cox

    title = "Cox model"
    method = "partial likelihood"
    quantity = "hazard"
    remedy = "Use survival() for the chance of surviving to a time."

    @property
    def family(self) -> Family:
        return self.cox

    def coupling(self, outcomes: Outcomes) -> RiskSets:
        return RiskSets(outcomes, efron=self.cox.ties == "efron")


@value_record
class ConditionalLikelihood(CoupledLikelihood):
    title = "conditional logistic model"
    method = "conditional likelihood"
    quantity = "odds"
    remedy = "Use contrast() or effects() for odds ratios."

    @property
    def family(self) -> Family:
        return ConditionalBinomial()

    def coupling(self, outcomes: Outcomes) -> Coupling:
        """A set with one case is a risk set."""
        if np.bincount(outcomes.strata, outcomes.events).max() > 1:
            return MatchedSets(outcomes)
        return RiskSets(outcomes, efron=False)
