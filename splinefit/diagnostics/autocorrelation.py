"""Whether each row's residual resembles the next one's."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.terms.variables import Variable

CHECK = "autocorrelation"
_MATERIAL = 0.1
_LEAST_ROWS = 20


def check_autocorrelation(rows: FittedRows, missed: Mapping[Variable, float]) -> list[Outcome]:
    """`missed` has the share of the residual variance that is a pattern in each variable."""
    if rows.count < _LEAST_ROWS:
        return [Skipped(CHECK, "there are too few rows")]
    if _is_sorted(rows.y):
        return [Skipped(CHECK, "the rows are sorted by the response")]
    residuals = rows.pearson
    variance = residuals @ residuals / rows.slack.sum()
    # Fitting makes neighbours' residuals disagree, above all within a small group.
    products = residuals[:-1] * residuals[1:] / variance + rows.next_leverage
    correlation = float(np.clip(products.sum() / rows.slack.sum(), -1, 1))
    p_value = _two_sided(products)
    if p_value > FALSE_ALARMS or abs(correlation) < _MATERIAL:
        return [Verdict(CHECK, "", correlation, p_value)]
    # A missed curve in sorted rows gives a correlation near its share, which cells understate.
    ordering = [v for v in missed if _follows_row_order(v.values(rows.frame))]
    is_explained = 0 < correlation < 1.5 * sum(missed[v] for v in ordering) + _MATERIAL
    if ordering and is_explained and not _is_locally_correlated(residuals, ordering[0], rows):
        return [Skipped(CHECK, f"the rows follow {ordering[0].label}, whose pattern is missed")]
    effect = "too narrow and curves too wiggly" if correlation > 0 else "unreliable"
    finding = (
        f"Each residual has a correlation of {correlation:.2f} with the next row's, so intervals "
        f"may be {effect}."
    )
    if ordering:
        finding += f" That can also pass for a pattern in {ordering[0].label}."
    remedy = (
        'If the rows come in groups, add s(group, bs="re"). If they are in time order, add a '
        "smooth of time or the previous response as a term, or average over longer periods."
    )
    return [Verdict(CHECK, "", correlation, p_value, finding, remedy)]


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _follows_row_order(values: Floats) -> bool:
    """Whether neighbours are much closer than chance would put them, as when sorted in groups."""
    ranks = quantile_bins(values, 100)
    return bool(np.mean(np.diff(ranks) ** 2) < ranks.var())


def _two_sided(terms: Floats) -> float:
    """That uncorrelated terms have mean zero, whatever their variances."""
    return float(2 * special.ndtr(-abs(terms.sum()) / max(np.sqrt(terms @ terms), 1e-300)))


def _is_locally_correlated(residuals: Floats, variable: Variable, rows: FittedRows) -> bool:
    """A test that a smooth pattern in `variable` hardly disturbs.

    A residual is compared with the line through its two neighbours (Gasser, Sroka and
    Jennen-Steinmetz 1986). Independent noise is as far from the line through the next two.
    """
    x = variable.values(rows.frame)

    def squared_gaps(lag: int) -> Floats:
        middle = np.arange(2, len(x) - 2)
        before, after = middle - lag, middle + lag
        width = x[after] - x[before]
        share = np.divide(x[middle] - x[before], width, np.full(len(width), 0.5), where=width != 0)
        share = np.clip(share, 0, 1)
        line = (1 - share) * residuals[before] + share * residuals[after]
        return (residuals[middle] - line) ** 2 / (1 + share**2 + (1 - share) ** 2)

    return _two_sided(squared_gaps(2) - squared_gaps(1)) < FALSE_ALARMS
