"""Whether a residual resembles those before it: in time, within a group, or in the rows' order."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.diagnostics import remedies
from splinefit.diagnostics.rows import FittedRows
from splinefit.diagnostics.serial.correlogram import (
    Correlogram,
    correlogram,
    without_autoregression,
    without_shared_level,
)
from splinefit.diagnostics.serial.series import Series
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.records import record
from splinefit.terms.variables import Variable

CHECK = "autocorrelation"
_MATERIAL = 0.1
_MATERIAL_INFLATION = 1.4
_SUMMED_LAGS = 10
_LEAST_ROWS = 20
_PLAINLY_A_CURVE = 1 / 3
"""The correlation from which errors that caused it would be seen to be rough."""


@record
class Dependence:
    """Three tests of one of `n_series` series: of lag 1, of the first lags' sum, of each other."""

    found: Correlogram
    n_series: int

    @property
    def series(self) -> Series:
        return self.found.series

    @cached_property
    def _p_by_lag(self) -> Floats:
        """Lag 1 has half of the level, and the other lags share a quarter."""
        shares = np.append(2, np.full(self.found.n_lags - 1, 4 * (self.found.n_lags - 1)))
        return 2 * special.ndtr(-np.abs(self.found.scores)) * shares * self.n_series

    @property
    def _p_of_sum(self) -> float:
        return self.found.inflation(_SUMMED_LAGS)[1] * 4 * self.n_series

    @property
    def p_value(self) -> float:
        return min(1.0, float(self._p_by_lag.min()), self._p_of_sum)

    @property
    def inflation(self) -> float:
        return self.found.inflation(_SUMMED_LAGS)[0]

    @property
    def is_persistent(self) -> bool:
        """Slight correlations at many lags do as much harm as a large one."""
        return self._p_of_sum < FALSE_ALARMS and self.inflation >= _MATERIAL_INFLATION

    @cached_property
    def material_lags(self) -> list[int]:
        is_large = np.abs(self.found.correlations) >= _MATERIAL
        return [int(at) + 1 for at in np.flatnonzero(is_large & (self._p_by_lag < FALSE_ALARMS))]

    @property
    def is_material(self) -> bool:
        return self.is_persistent or bool(self.material_lags)

    @cached_property
    def cycle(self) -> int | None:
        """The first lag at which the correlation comes back to a peak, as no AR(1)'s does."""
        r, errors = self.found.correlations, self.found.std_errors

        def is_peak(lag: int) -> bool:
            own, before, after = r[lag - 1], r[: lag - 1], r[lag : 2 * lag - 1]
            is_high = own >= max(abs(r[0]) ** lag + _MATERIAL, r[0] / 2, before[-1], after[0])
            height = own - max(before.min(), after.min())
            return bool(is_high and height > max(_MATERIAL, 4 * errors[lag - 1]))

        peaks = [lag for lag in self.material_lags if 1 < lag < len(r) and is_peak(lag)]
        highest = max((r[lag - 1] for lag in peaks), default=0)
        return next((lag for lag in peaks if r[lag - 1] >= 0.7 * highest), None)

    @property
    def lag(self) -> int:
        """The one to report."""
        if self.cycle or self.is_persistent or not self.material_lags:
            return self.cycle or 1
        return self.material_lags[0]

    @property
    def correlation(self) -> float:
        return float(self.found.correlations[self.lag - 1])


def measure_dependence(rows: FittedRows, possible: list[Series]) -> Dependence | Skipped:
    """Of the series that shows it best, with a time if one does, or else of the first."""
    usable = [series for series in possible if len(series.order) >= _LEAST_ROWS]
    unsorted = [series for series in usable if not _is_sorted_by_outcome(rows, series)]
    found = [own for series in unsorted if (own := correlogram(rows, series)).n_lags]
    if not found:
        if len(unsorted) < len(usable):
            return Skipped(CHECK, "the rows are sorted by the response")
        return Skipped(CHECK, "there are too few rows in a series")
    tested = [Dependence(own, len(found)) for own in found]
    return max(
        (own for own in tested if own.is_material),
        key=lambda own: (
            not _is_within_clusters(rows, own.series),
            own.series.is_clock,
            own.found.scores[own.lag - 1] ** 2 * (2 if own.series.time else 1),
        ),
        default=tested[0],
    )


def _is_sorted_by_outcome(rows: FittedRows, series: Series) -> bool:
    """The time until an event is part of the outcome, though the model has it as an offset."""
    if not len(series.neighbours[0]):
        return False
    if rows.are_events and rows.model.predictor.offsets and series.follows(rows.offset):
        return not series.time
    return series.is_sorted_by(rows.y) and not (series.is_clock and rows.is_continuous)


def _is_within_clusters(rows: FittedRows, series: Series) -> bool:
    earlier, later = series.neighbours
    return (
        rows.clusters is not None and np.mean(rows.clusters[earlier] == rows.clusters[later]) > 0.8
    )


def independent_residuals(rows: FittedRows, dependence: Dependence) -> Floats | None:
    """Pearson's, whitened for the dependence. None if there is no sign of any."""
    series, residuals = dependence.series, rows.pearson
    is_suspected = series.is_clock and dependence.found.scores[0] > 1
    if not (dependence.is_material or is_suspected or rows.clusters is not None):
        return None
    if rows.clusters is not None:
        residuals = without_shared_level(residuals, rows.clusters)
    elif series.by.label and not series.by.has_effects:
        residuals = without_shared_level(residuals, series.by.codes)
    return without_autoregression(residuals, series)


def check_autocorrelation(
    rows: FittedRows, dependence: Dependence, missed: Mapping[Variable, float]
) -> Outcome:
    """`missed` has the share of the residual variance that is a pattern in each variable."""
    series, correlation = dependence.series, dependence.correlation
    verdict = Verdict(CHECK, "", correlation, dependence.p_value, detail=_where(dependence))
    if not dependence.is_material:
        return verdict
    if _is_within_clusters(rows, series):
        allowance = "The robust covariance allows for the correlation within clusters."
        return replace(verdict, allowance=allowance)
    finding, remedy = _finding(rows, dependence), _remedy(rows, dependence)
    if ordering := [v for v in missed if series.follows(v.values(rows.frame))]:
        # A missed curve gives a correlation near its share, which cells understate.
        is_explained = 0 < correlation < 1.5 * sum(missed[v] for v in ordering) + _MATERIAL
        is_telling = correlation > _PLAINLY_A_CURVE or not series.is_clock
        if is_explained and is_telling and not _is_rough(rows, series, ordering[0]):
            return Skipped(CHECK, f"the rows follow {ordering[0].label}, whose pattern is missed")
        finding += f" The pattern that is missed in {ordering[0].label} may be the cause."
        remedy = f"Mend that first, and check again. If this stays: {remedy}"
    return replace(verdict, finding=finding, remedy=remedy)


def _where(dependence: Dependence) -> str:
    series = dependence.series
    time, by = series.time and f" in {series.time}", series.by.label and f" by {series.by.label}"
    return f"lag {dependence.lag}{time}{by}"


def _finding(rows: FittedRows, dependence: Dependence) -> str:
    series, lag = dependence.series, dependence.lag
    apart = f"{lag} {'step' if series.time else 'row'}{'s' * (lag > 1)} apart"
    apart += f" in {series.time}" * bool(series.time)
    apart += f" within each {series.by.label}" * bool(series.by.label)
    kind = "Residuals" if rows.whitening is None else "Whitened residuals"
    finding = f"{kind} {apart} have a correlation of {dependence.correlation:.2f}"
    if dependence.is_persistent and lag not in dependence.material_lags:
        finding += f", and with later lags it makes variances {dependence.inflation:.1f}-fold"
    is_positive = dependence.correlation > 0 or dependence.is_persistent
    effect = "too narrow and curves too wiggly" if is_positive else "unreliable"
    return f"{finding}, so intervals may be {effect}."


def _remedy(rows: FittedRows, dependence: Dependence) -> str:
    if rows.whitening is not None and not dependence.cycle:
        return remedies.for_what_ar1_leaves(rows.model, dependence.series)
    if dependence.lag > 1 and (dependence.cycle or 1 not in dependence.material_lags):
        return remedies.for_a_later_lag(dependence.series, dependence.lag, bool(dependence.cycle))
    r = dependence.found.correlations
    return remedies.for_serial_correlation(
        rows, dependence.series, fades=bool(r[1:4].size and r[1:4][-1] < 0.75 * abs(r[0]))
    )


def _is_rough(rows: FittedRows, series: Series, variable: Variable) -> bool:
    """A test of correlation that a smooth pattern in `variable` hardly disturbs.

    A residual is compared with the line through its two neighbours (Gasser, Sroka and
    Jennen-Steinmetz 1986). Independent noise is as far from the line through the next two.
    """
    x, residuals = variable.values(rows.frame)[series.order], rows.pearson[series.order]
    middle = 2 + np.flatnonzero(series.steps[4:] - series.steps[:-4] <= 12)

    def squared_gaps(lag: int) -> Floats:
        before, after = middle - lag, middle + lag
        width = x[after] - x[before]
        share = np.divide(x[middle] - x[before], width, np.full(len(width), 0.5), where=width != 0)
        share = np.clip(share, 0, 1)
        line = (1 - share) * residuals[before] + share * residuals[after]
        return (residuals[middle] - line) ** 2 / (1 + share**2 + (1 - share) ** 2)

    excess = squared_gaps(2) - squared_gaps(1)
    score = abs(excess.sum()) / max(np.sqrt(excess @ excess), 1e-300)
    return bool(2 * special.ndtr(-score) < FALSE_ALARMS)
