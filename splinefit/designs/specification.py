"""All that a fit was asked for. Nothing in it has been learned from the rows."""

from collections.abc import Mapping
from dataclasses import field

from splinefit.designs.labels import labelled, without_units
from splinefit.designs.series import Autoregression
from splinefit.formula import columns_used
from splinefit.formula.syntax import Expression, Formula, Name
from splinefit.likelihoods import Likelihood
from splinefit.records import record, value_record
from splinefit.terms.smooth_options import SmoothSettings

GIVEN_WEIGHTS = "(weights)"
"""The name under which weights that are not a column of the data join its columns."""


@value_record
class Selection:
    """How smoothness is chosen. A `gamma` above 1 makes each df cost more."""

    method: str = "REML"
    gamma: float = 1.0


@value_record
class Sampling:
    """How the rows were drawn, if not independently and with the family's own variance."""

    cov_type: str = ""
    cluster: Expression | None = None
    """Rows that share its value may be dependent."""
    strata: Expression | None = None
    is_survey: bool = False
    """If so, the weights are sampling weights."""

    @property
    def is_robust(self) -> bool:
        return bool(self.cov_type or self.cluster or self.is_survey)

    @property
    def option(self) -> str:
        """That asked for it."""
        return "survey=" if self.is_survey else "cluster=" if self.cluster else "cov_type="


@record
class Specification:
    formulas: tuple[Formula, ...]
    """One for each of the likelihood's parameters. Only the first has a response."""
    likelihood: Likelihood
    weights: Expression | None = None
    selection: Selection = field(default_factory=Selection)
    smooths: SmoothSettings = field(default_factory=SmoothSettings)
    sampling: Sampling = field(default_factory=Sampling)
    correlation: Autoregression | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """What readers are to call some of the columns and expressions."""

    def label_of(self, name: str) -> str:
        """A column or an expression, as plots and printed tables name it."""
        return labelled(name, self.labels, self.columns) if self.labels else name

    def term_label_of(self, label: str) -> str:
        """That of a term or a coefficient, with the labels of its columns less their units."""
        return labelled(label, without_units(self.labels), self.columns) if self.labels else label

    @property
    def formula(self) -> Formula:
        return self.formulas[0]

    @property
    def text(self) -> str:
        return "; ".join(formula.text for formula in self.formulas)

    @property
    def has_given_weights(self) -> bool:
        return self.weights == Name(GIVEN_WEIGHTS)

    @property
    def columns(self) -> tuple[str, ...]:
        names = [name for formula in self.formulas for name in formula_columns(formula)]
        names += self.correlation.columns if self.correlation else ()
        others = filter(None, (self.weights, self.sampling.cluster, self.sampling.strata))
        return tuple(dict.fromkeys([*names, *(n for each in others for n in columns_used(each))]))


def formula_columns(formula: Formula) -> tuple[str, ...]:
    """The columns of the data that `formula` uses."""
    factors = [factor for term in formula.terms for factor in term.factors]
    factors += [*formula.offsets, *([formula.response] if formula.response else [])]
    return tuple(dict.fromkeys(name for f in factors for name in columns_used(f.expression)))
