"""The checks that need the rows of a Cox or conditional logistic model, and their views."""

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.diagnostics import influence
from splinefit.diagnostics.basis_size import cell_scores, smooths
from splinefit.diagnostics.influence import Influence
from splinefit.diagnostics.survival import proportional_hazards
from splinefit.diagnostics.survival.events import EventRows, measure_event_influence, positions_of
from splinefit.diagnostics.survival.proportional_hazards import Drifts, check_proportional_hazards
from splinefit.diagnostics.verdicts import Outcome, Verdict
from splinefit.fitting.coupled.fitted import FittedSets
from splinefit.fitting.model import FittedModel
from splinefit.prediction.survival.hazards import follow_up_of, has_times, units_of
from splinefit.prediction.survival.residuals import event_residuals, fitted_sets
from splinefit.records import record

_MOST_PANELS = 10
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_POINTS = 200
_Z = float(special.ndtri(0.975))


@record
class EffectOverTime:
    """Scaled Schoenfeld residuals, whose mean at each time is a term's effect then."""

    term: str
    is_multiple: bool
    """Whether they are multiples of the fitted effect, and not log hazard ratios."""
    fitted: float
    p_value: float
    times: Floats
    residuals: Floats
    along: Floats
    curve: Floats
    margins: Floats
    """Of a 95% pointwise band."""


@record
class ExaminedEvents:
    model: FittedModel
    sets: FittedSets
    positions: Integers
    influence: Influence
    drifts: Drifts | None
    tests: list[Verdict]

    @classmethod
    def of(cls, model: FittedModel) -> "ExaminedEvents":
        sets = fitted_sets(model, "the checks of residuals")
        drifts = Drifts(model, sets, units_of(model)) if has_times(model) else None
        tests = check_proportional_hazards(drifts) if drifts else []
        measured = measure_event_influence(model, sets)
        return cls(model, sets, positions_of(model, sets), measured, drifts, tests)

    def outcomes(self) -> list[Outcome]:
        rows = EventRows.of(self.model, self.sets)
        return [*smooths.check_basis_sizes(rows, None, None, False)[0], *self.tests]

    @property
    def time_label(self) -> str:
        stop = follow_up_of(self.model).stop
        return self.model.label_of(stop.label) if stop else ""

    def residuals(self) -> tuple[Floats, Floats]:
        """Each row's linear predictor when it left, and its deviance residual."""
        episodes, eta = self.sets.episodes, np.full(len(self.positions), np.nan)
        eta[episodes.rows] = self.sets.matrix.eta(self.model.posterior.whitened)
        residuals = event_residuals(self.sets, "deviance")[episodes.has_weight]
        return eta[~np.isnan(eta)], residuals[~np.isnan(eta)]

    def effects_over_time(self) -> list[EffectOverTime]:
        """Of the terms, or of those with the least p-values. Each has a natural spline of 4 df."""
        if self.drifts is None or not self.tests:
            return []
        drifts, at_risk = self.drifts, self.drifts.risks.sets
        effects = np.array([drifts.effect(term) for term in drifts.terms])
        information = drifts.information(effects)
        lengths = np.outer(*[np.sqrt(information.diagonal())] * 2)
        inverse = at_risk.totals.sum() * np.linalg.pinv(information / lengths) / lengths
        times, clock = at_risk.times[at_risk.event_times], drifts.clock[at_risk.event_times]
        weights, order = self.sets.outcomes.weights[at_risk.events], np.argsort(times)
        shown = order[np.unique(np.linspace(0, len(times) - 1, _POINTS).astype(int))]
        X = _natural_spline(clock)
        spread = np.linalg.pinv((X.T * weights) @ X)
        variances = np.einsum("ij,jk,ik->i", X[shown], spread, X[shown])
        found = []
        p_values = [own.p_value for own in self.tests[: len(drifts.terms)]]
        for j in np.sort(np.argsort(p_values, kind="stable")[:_MOST_PANELS]):
            term = drifts.terms[j]
            fitted = 1.0 if term.size > 1 else float(self.model.coefficients_of(term)[0])
            residuals = fitted + drifts.schoenfeld(inverse[j] @ effects)
            curve = X[shown] @ spread @ ((X.T * weights) @ residuals)
            margins = _Z * np.sqrt(inverse[j, j] * variances)
            label = term.label if term.size > 1 else term.column_names[0]
            about = label, term.size > 1, fitted, p_values[j]
            found.append(EffectOverTime(*about, times, residuals, times[shown], curve, margins))
        return found


def checks_of_rows(model: FittedModel) -> list[str]:
    return [cell_scores.CHECK, *[proportional_hazards.CHECK] * has_times(model), influence.CHECK]


def _natural_spline(x: Floats) -> Floats:
    """The basis of Hastie, Tibshirani and Friedman (2009, 5.2.1)."""
    knots = np.unique(np.quantile(x, _KNOTS))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    d = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, d[:, :-1] - d[:, -1:]])
