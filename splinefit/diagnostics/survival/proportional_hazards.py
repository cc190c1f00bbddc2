"""Whether each term's effect drifts with time (Grambsch and Therneau 1994, Biometrika 81).

It is the score test for adding the term times g(t), where g is one less the Kaplan-Meier curve of
all the rows, as in R's ``cox.zph``. A parametric term adds each of its columns so. A penalized one
adds only its fitted effect, since most of its columns are hardly in the model.
"""

from functools import cached_property

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.designs.sampling_units import Units
from splinefit.designs.survival.episodes import outcomes_of, time_column
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Verdict
from splinefit.fitting.coupled.fitted import FittedSets, covariance_of_totals
from splinefit.fitting.model import FittedModel
from splinefit.formula.spelling import written_name
from splinefit.inference.scores import standardiser
from splinefit.likelihoods.survival.risk_sets import SAME_TIME, Risks, RiskSets
from splinefit.prediction.survival.hazards import follow_up_of
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

CHECK = "proportional hazards"
ALL_TERMS = "(all terms)"
_MATERIAL = 0.1
"""A drift of the log hazard ratio of one SD of a term. For two equal groups it is 22% of theirs."""
_LEAST_EDF = 0.05


@record
class Drifts:
    """The terms that are taken to be proportional, and the scale of time of their tests."""

    model: FittedModel
    sets: FittedSets
    units: Units | None

    @property
    def risks(self) -> Risks:
        assert isinstance(self.sets.derivatives, Risks)
        return self.sets.derivatives

    @cached_property
    def terms(self) -> list[Term]:
        """Not the frailties, nor those whose columns have an effect that varies with time."""
        model, time = self.model, time_column(follow_up_of(self.model))
        freed = [set(own.data_columns) for own in model.design.terms if time in own.data_columns]
        return [
            term
            for term in model.design.terms
            if not term.is_random
            and model.edf_of(term) > _LEAST_EDF
            and not any(set(term.data_columns) <= own for own in freed)
        ]

    @cached_property
    def clock(self) -> Floats:
        """g just before each event time of each stratum, less its mean over the events."""
        whole = outcomes_of(self.sets.episodes.whole)
        pooled = whole._replace(weights=np.ones(len(whole.events)), strata=0 * whole.strata)
        sets, own = RiskSets(pooled, efron=False), self.risks.sets
        changes = np.bincount(sets.first, minlength=sets.size + 1)
        at_risk = np.cumsum(changes - np.bincount(sets.end, minlength=sets.size + 1))[:-1]
        before = 1 - np.append(1, np.cumprod(1 - sets.counts / at_risk))
        clock = before[np.searchsorted(sets.times, own.times * (1 - 2 * SAME_TIME))]
        return clock - np.average(clock, weights=own.counts)

    def effect(self, term: Term) -> Floats:
        """A term's one column, or its fitted effect, in the fitter's coordinates."""
        found, own = self.model.posterior, self.model.design.marks([term])
        return found.whitening.triangular_inverse() @ (
            own * (found.coefficients if term.size > 1 else 1.0)
        )

    def directions(self, term: Term) -> Floats:
        """A row for each column that is tested."""
        found = self.model.posterior
        if term.is_penalized.any():
            return self.effect(term)[None]
        own = np.eye(self.model.design.size)[:, self.model.design.marks([term]) & found.active]
        return (found.whitening.triangular_inverse() @ own).T

    def schoenfeld(self, direction: Floats) -> Floats:
        return self.risks.schoenfeld(self.sets.matrix.times(direction))

    def information(self, directions: Floats) -> Floats:
        return directions @ (self.model.posterior.information @ directions.T)


def check_proportional_hazards(drifts: Drifts) -> list[Verdict]:
    """The last is of all the terms together, and never fires."""
    terms, total = drifts.terms, drifts.risks.sets.totals.sum()
    if not terms or np.ptp(drifts.clock) == 0:
        return []
    directions = [_standardised(drifts, drifts.directions(term)) for term in terms]
    owners = np.repeat(np.arange(len(terms)), list(map(len, directions)))
    scores, information, variance = _scores(drifts, np.vstack(directions))

    def test(is_own: np.ndarray) -> tuple[float, float]:
        own = np.ix_(is_own, is_own)
        W, slopes = standardiser(variance[own]), np.linalg.pinv(information[own]) @ scores[is_own]
        size = np.linalg.norm(slopes) * np.ptp(drifts.clock) / np.sqrt(total)
        p_value = special.chdtrc(W.shape[1], np.sum((scores[is_own] @ W) ** 2)) if W.size else 1.0
        return float(size), float(p_value)

    verdicts = []
    for j, term in enumerate(terms):
        size, p_value = test(owners == j)
        finding = remedy = ""
        if p_value * len(terms) < FALSE_ALARMS and size > _MATERIAL:
            finding = f"The effect of {term.label} changes with time."
            remedy = _remedy(drifts.model, term)
        verdicts.append(Verdict(CHECK, term.label, size, p_value, finding, remedy))
    if len(terms) > 1:
        size = max(own.statistic for own in verdicts)
        verdicts.append(Verdict(CHECK, ALL_TERMS, size, test(owners >= 0)[1]))
    return verdicts


def _standardised(drifts: Drifts, directions: Floats) -> Floats:
    return standardiser(drifts.information(directions)).T @ directions


def _scores(drifts: Drifts, directions: Floats) -> tuple[Floats, Floats, Floats]:
    """Of the added columns; with their information and variance, given the model's coefficients."""
    sets, risks, matrix = drifts.sets, drifts.risks, drifts.sets.matrix
    events = risks.sets.events
    of_events = sets.outcomes.weights[events] * drifts.clock[risks.sets.event_times]
    once, twice = risks.scaled(drifts.clock), risks.scaled(drifts.clock**2)
    members, strata = sets.membership(drifts.units) if drifts.units else (None, np.arange(0))
    scores, mixed, own, by_unit = [], [], [], []
    for direction in directions:
        column = matrix.times(direction)
        observed, weighed = of_events * risks.schoenfeld(column), once(column)
        scores.append(observed.sum())
        mixed.append(matrix.transpose_times(weighed))
        own.append(directions @ matrix.transpose_times(twice(column)))
        if members is not None:
            weighed[events] -= observed
            by_unit.append(-(members @ weighed))
    moves = sets.factorization.solve(np.transpose(mixed))
    information = np.array(own) - np.array(mixed) @ moves
    if members is None or drifts.units is None:
        return np.array(scores), information, information
    adjusted = np.transpose(by_unit) - sets.unit_scores(members) @ moves
    return np.array(scores), information, covariance_of_totals(adjusted, strata, drifts.units)


def _remedy(model: FittedModel, term: Term) -> str:
    name = time_column(follow_up_of(model))
    time, first = written_name(name or "time"), "" if name else "Make the time a column, time. "
    labels = [own.label for own in term.variables]
    if all(own.levels for own in term.variables):
        joined = labels[0] if len(labels) == 1 else f"interaction({', '.join(labels)})"
        return (
            f"{first}If you do not need its hazard ratio, write strata({', '.join(labels)}) in its "
            f"place. Otherwise let that vary: add s({time}, by={joined})."
        )
    if term.size == 1 and len(labels) == 1:
        stratum = f", or strata({labels[0]}) if you do not need its hazard ratio"
        has_few = all(model.marginals[own].n_distinct <= 5 for own in term.data_columns)
        return f"{first}Write s({time}, by={labels[0]}) in its place{stratum * has_few}."
    numbers = [own.label for own in term.variables if own.role == "number"]
    if any(
        model.marginals[own].n_distinct < 5
        for own in columns_of(v for v in term.variables if v.role == "number")
    ):
        return f"{first}Let it vary: add s({time}, by={numbers[0]})."
    by = "".join(f", by={own.label}" for own in term.variables if own.levels)
    return f"{first}Let it vary: add ti({', '.join([time, *numbers])}{by})."
