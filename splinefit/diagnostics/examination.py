"""All the checks of one fit, in the order in which their faults are best mended."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Integers
from splinefit.data.source import InMemory
from splinefit.diagnostics import influence, spread
from splinefit.diagnostics.basis_size import cell_scores, smooths
from splinefit.diagnostics.classes import by_predictor, greatest_influence
from splinefit.diagnostics.concurvity import check_concurvity
from splinefit.diagnostics.influence import Influence
from splinefit.diagnostics.proportional_odds import check_proportional_odds
from splinefit.diagnostics.rows import FittedRows, fitted_rows
from splinefit.diagnostics.serial import autocorrelation
from splinefit.diagnostics.serial.autocorrelation import Dependence
from splinefit.diagnostics.serial.correlogram import Correlogram
from splinefit.diagnostics.serial.series import Named, possible_series
from splinefit.diagnostics.survival.examination import ExaminedEvents, checks_of_rows
from splinefit.diagnostics.verdicts import Outcome, Skipped, Verdict
from splinefit.diagnostics.zeros import check_zeros
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.records import record

_NO_ROWS = "the model was saved without its rows"
_NOT_IN_MEMORY = "the rows are not in memory"
_EXACT = "the model fits every row exactly"
_REMEDIES = {
    _NO_ROWS: "Save it with rows=True, or fit it again.",
    _NOT_IN_MEMORY: "Fit the model to a sample of them, and check that.",
    _EXACT: "Look for a term that gives the response away.",
}


@record
class Examination:
    """`rows` and `influence` are None if there is an `obstacle` to examining the residuals."""

    outcomes: tuple[Outcome, ...]
    rows: FittedRows | ExaminedEvents | None = None
    influence: Influence | None = None
    correlogram: Correlogram | None = None
    obstacle: str = ""

    def residuals_for(self, purpose: str) -> tuple[FittedRows | ExaminedEvents, Influence]:
        if self.rows is None or self.influence is None:
            raise SplinefitError(
                f"Residuals are needed for {purpose}, but {self.obstacle}. "
                f"{_REMEDIES[self.obstacle]}"
            )
        return self.rows, self.influence

    @property
    def verdicts(self) -> list[Verdict]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Verdict)]

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each reason that some checks were not made, and each fault allowed for."""
        by_reason: dict[str, dict[str, None]] = {}
        for outcome in self.outcomes:
            if isinstance(outcome, Skipped):
                by_reason.setdefault(outcome.reason, {})[outcome.check] = None
        omissions = (
            f"Not checked, as {reason}: {', '.join(checks)}."
            for reason, checks in by_reason.items()
        )
        return *omissions, *(verdict.allowance for verdict in self.verdicts if verdict.allowance)


def examine(
    model: FittedModel,
    names_of: Callable[[Integers], list[object]],
    time: Named | None = None,
    by: Named | None = None,
) -> Examination:
    """`names_of` gives the user's labels for positions in the data."""
    first = [_convergence(model), *_separation(model)]
    last = check_concurvity(model)
    if reason := _obstacle(model):
        checks = [
            cell_scores.CHECK,
            spread.CHANGING_VARIANCE,
            autocorrelation.CHECK,
            influence.CHECK,
        ]
        if model.family.known_scale is not None and not model.has_classes:
            checks.insert(1, spread.OVERDISPERSION)
        checks = checks_of_rows(model) if model.likelihood.couples_rows else checks
        skipped = (Skipped(check, reason) for check in checks)
        return Examination((*first, *last, *skipped), obstacle=reason)
    if model.likelihood.couples_rows:
        if time or by:
            raise SplinefitError(
                "time= and by= order the residuals of a series, and this model compares its rows "
                "in sets. Leave them out."
            )
        events = ExaminedEvents.of(model)
        outliers = influence.check_influence(
            events.influence, lambda own: names_of(events.positions[own])
        )
        return Examination((*first, *events.outcomes(), outliers, *last), events, events.influence)
    rows = fitted_rows(model, "the checks of residuals")
    views, series = by_predictor(rows), possible_series(rows, time, by)
    dependences = [autocorrelation.measure_dependence(own, series) for own in views]
    patterns = list(map(_patterns, views, dependences))
    sizes = [outcome for own, _ in patterns for outcome in own]
    worst = min(range(len(views)), key=lambda k: _rank(patterns[k][1]))
    dependence, order = dependences[worst], patterns[worst][1]
    correlogram = dependence.found if isinstance(dependence, Dependence) else None
    is_correlated = isinstance(order, Verdict) and (order.fired or order.allowance)
    spreads = spread.check_dispersion(rows)
    is_overdispersed = any(isinstance(outcome, Verdict) and outcome.fired for outcome in spreads)
    spreads += check_zeros(rows, is_overdispersed=is_overdispersed)
    if is_overdispersed:
        spreads.append(Skipped(spread.CHANGING_VARIANCE, "overdispersion must be mended first"))
    else:
        spreads += spread.check_variance(rows, correlogram if is_correlated else None)
    measured = greatest_influence([influence.measure_influence(own) for own in views])
    outliers = influence.check_influence(measured, lambda own: names_of(rows.positions[own]))
    outcomes = *first, *sizes, *spreads, *check_proportional_odds(rows), order, outliers, *last
    return Examination(outcomes, rows, measured, correlogram)


def _patterns(rows: FittedRows, dependence: Dependence | Skipped) -> tuple[list[Outcome], Outcome]:
    """A missed curve and correlated errors can pass for each other, so each is judged with both."""
    if not isinstance(dependence, Dependence):
        return smooths.check_basis_sizes(rows, None, None, False)[0], dependence
    whitened = autocorrelation.independent_residuals(rows, dependence)
    series = dependence.series
    clock = series if series.is_clock and not series.by.label else None
    is_correlated = dependence.is_material or rows.whitening is not None
    sizes, missed = smooths.check_basis_sizes(rows, whitened, clock, is_correlated)
    return sizes, autocorrelation.check_autocorrelation(rows, dependence, missed)


def _rank(outcome: Outcome) -> tuple[bool, float]:
    """The most serious comes first."""
    return (not outcome.fired, outcome.p_value) if isinstance(outcome, Verdict) else (True, 2.0)


def _obstacle(model: FittedModel) -> str:
    """A clause that says why the residuals cannot be examined, or nothing if they can."""
    if model.training is None:
        return _NO_ROWS
    if not isinstance(model.training.frames, InMemory):
        return _NOT_IN_MEMORY
    if is_exact(model) or model.statistics.is_all_certain or model.df_resid < 1:
        return _EXACT
    return ""


def _convergence(model: FittedModel) -> Verdict:
    if model.converged:
        return Verdict("convergence")
    finding = "The fit did not reach an optimum, so none of its numbers can be relied on."
    remedy = "Mend any separation. Otherwise try fewer or smaller terms, or another link."
    return Verdict("convergence", finding=finding, remedy=remedy)


def _separation(model: FittedModel) -> list[Verdict]:
    """The fitter looks for it."""
    n_certain = float(model.statistics.n_certain)
    distinct = {found.statement: found for found in model.findings if found.topic == "separation"}
    verdicts = [
        Verdict("separation", found.term, n_certain, np.nan, found.statement, found.remedy)
        for found in distinct.values()
    ]
    family = model.family
    with np.errstate(all="ignore"):
        has_edge = family.in_range(np.zeros(1))[0] and family.variance(np.zeros(1))[0] == 0
    return verdicts or [Verdict("separation", "", n_certain)] * bool(has_edge or model.has_classes)
