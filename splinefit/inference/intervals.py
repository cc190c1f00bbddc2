"""The four columns that every result table shares."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError
from splinefit.likelihoods.links import Link

Columns = dict[str, Floats]

SCALES = ("response", "link")
INTERVAL_NAMES = ("estimate", "std_error", "conf_low", "conf_high")
TESTED_NAMES = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")


def require_level(level: object) -> float:
    if isinstance(level, bool) or not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SplinefitError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def critical_value(level: float, df: float | None) -> float:
    """Of Student's t, or of the normal if `df` is None, for a two-sided interval."""
    return float(critical_values(level, df))


def critical_values(level: float, df: Floats | float | None) -> Floats:
    """The same for each of some df."""
    tail = (1 + require_level(level)) / 2
    if df is None:
        return special.ndtri(tail)
    distinct, places = np.unique(df, return_inverse=True)  # the quantile is slow
    return special.stdtrit(distinct, tail)[places].reshape(np.shape(df))


def interval(estimate: Floats, std_error: Floats, multiplier: Floats | float) -> Columns:
    margin = multiplier * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


def with_tests(columns: Columns, df: Floats | float | None) -> Columns:
    """Add the two-sided Wald test of zero. What is zero by construction has none."""
    estimate, std_error = columns["estimate"], columns["std_error"]
    statistic = estimate / np.where(std_error > 0, std_error, np.nan)
    tail = -np.abs(statistic)
    p_value = 2 * (special.ndtr(tail) if df is None else special.stdtr(df, tail))
    first = {"estimate": estimate, "std_error": std_error}
    return {**first, "statistic": statistic, "p_value": p_value, **columns}


def transformed(columns: Columns, function: Callable[[Floats], Floats], slope: Floats) -> Columns:
    """Through a monotone `function`: the ends directly, and the error by the delta method."""
    ends = function(columns["conf_low"]), function(columns["conf_high"])
    return {
        **columns,
        "estimate": function(columns["estimate"]),
        "std_error": np.abs(slope) * columns["std_error"],
        "conf_low": np.minimum(*ends),
        "conf_high": np.maximum(*ends),
    }


def on_response_scale(columns: Columns, link: Link) -> Columns:
    """Where a link such as the inverse has a pole or a fold, the band stops there."""
    eta = columns["estimate"]
    ends = {name: link.stopped(columns[name], eta) for name in ("conf_low", "conf_high")}
    return transformed({**columns, **ends}, link.mean, link.slope(eta))


def row_weights(rows: Integers, weights: Floats, n_rows: int) -> sparse.csr_array:
    """For `Estimates.combined`: result i is the sum of ``weights[:, i]`` times ``rows[:, i]``."""
    n_terms, n_results = rows.shape
    starts = n_terms * np.arange(n_results + 1)
    return sparse.csr_array((weights.T.ravel(), rows.T.ravel(), starts), (n_results, n_rows))
