"""The four columns that every result table shares."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.families import ResponseModel

Columns = dict[str, Floats]


def require_level(level: object) -> float:
    if isinstance(level, bool) or not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SplinefitError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def critical_value(level: float, df: float | None) -> float:
    """Of Student's t, or of the normal if `df` is None, for a two-sided interval."""
    tail = (1 + require_level(level)) / 2
    return float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def interval(estimate: Floats, std_error: Floats, multiplier: float) -> Columns:
    margin = multiplier * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


def transformed(columns: Columns, function: Callable[[Floats], Floats], slope: Floats) -> Columns:
    """Through a monotone `function`: the ends directly, and the error by the delta method."""
    ends = function(columns["conf_low"]), function(columns["conf_high"])
    return {
        "estimate": function(columns["estimate"]),
        "std_error": np.abs(slope) * columns["std_error"],
        "conf_low": np.minimum(*ends),
        "conf_high": np.maximum(*ends),
    }


def on_response_scale(columns: Columns, model: ResponseModel) -> Columns:
    """Where a link such as the inverse has a pole or a fold, the band stops there."""
    link, inside = model.link, dict(columns)
    if link.lowest_eta > -np.inf:
        is_valid = columns["estimate"] > link.lowest_eta
        low = np.maximum(columns["conf_low"], link.lowest_eta)
        inside["conf_low"] = np.where(is_valid, low, columns["conf_low"])
    return transformed(inside, model.mean, model.mean_slope(columns["estimate"]))
