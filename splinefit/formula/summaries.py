"""Statistics of a variable, which become constants. Missing values are always left out."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Numbers
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import Signature, number_setting, numbers_setting, whole_setting
from splinefit.formula.evaluation import fold
from splinefit.formula.operands import value_of
from splinefit.formula.syntax import Call, Constant, Value
from splinefit.formula.variable import Variable

Learner = tuple[Callable[..., Constant | Call], Signature]

# Of Hyndman and Fan's (1996) continuous types: the kth of n values is at (k - a) / (n + 1 - a - b).
_PLOTTING_POSITIONS = {
    4: (0, 1),
    5: (1 / 2, 1 / 2),
    6: (0, 0),
    8: (1 / 3, 1 / 3),
    9: (3 / 8, 3 / 8),
}


def _mean(x: Variable, trim: Value = 0) -> Floats | float:
    """R refuses mean(x, TRUE), which can only be meant as na.rm."""
    share = 0 if isinstance(trim, bool) else number_setting("trim", trim)
    data = x.distribution
    if share >= 0.5:
        return data.quantiles(0.5)
    if (n_trimmed := math.floor(data.n_rows * share)) <= 0:
        return data.mean
    # The winsorized total takes one pass, and has the trimmed rows at the two limits.
    low, high = data.at_ranks(np.array([n_trimmed, data.n_rows - 1 - n_trimmed])).tolist()
    clipped = x.through("clip", low=low, high=high)
    is_list = isinstance(x.expression, Constant)
    total = Variable(Constant(fold(clipped)) if is_list else clipped, x.source).distribution.total
    return float(total - n_trimmed * (low + high)) / (data.n_rows - 2 * n_trimmed)


def _variance(x: Variable, ddof: Value = 1, y: Value = False) -> float:
    """A covariance is not offered. R refuses a constant `y`, which is read as na.rm or ddof."""
    data = x.distribution
    divisor = data.n_rows - whole_setting("ddof", ddof if isinstance(y, bool) else y, 0, 1)
    if divisor < 1:
        raise SplinefitError("One value has no variance.")
    return data.variance * (data.n_rows - 1) / divisor


def standard_deviation(x: Variable, ddof: Value = 1) -> float:
    return math.sqrt(_variance(x, ddof))


def quantiles(
    x: Variable,
    probs: Value = (0, 0.25, 0.5, 0.75, 1),
    names: Value = None,
    type: Value = 7,
    top: int = 1,
) -> Floats:
    shares = numbers_setting("probs", probs) / top
    if shares.min() < 0 or shares.max() > 1:
        raise SplinefitError(f"The quantiles must lie from 0 to {top}, not at {probs!r}.")
    kind, data = whole_setting("type", type, 1, 9), x.distribution
    if kind == 7:
        return data.quantiles(shares)
    ranks = np.clip(_ranks(shares, data.n_rows, kind), 1, data.n_rows) - 1
    return _interpolated(data, ranks)


def _ranks(shares: Floats, n: int, kind: int) -> Floats:
    """Where each quantile lies among the sorted rows, counted from 1 (Hyndman and Fan 1996)."""
    if kind in _PLOTTING_POSITIONS:
        a, b = _PLOTTING_POSITIONS[kind]
        return _whole_if_nearly(a + shares * (n + 1 - a - b))
    halves = _whole_if_nearly(2 * n * shares) / 2
    if kind == 3:
        return np.rint(halves)
    return np.where((kind == 2) & (halves % 1 == 0), halves + 0.5, np.ceil(halves))


def _whole_if_nearly(x: Floats) -> Floats:
    return np.where(np.isclose(x, np.rint(x), rtol=1e-15, atol=0), np.rint(x), x)


def _interpolated(x: Distribution, ranks: Floats) -> Floats:
    lower, upper = x.at_ranks(np.array([np.floor(ranks), np.ceil(ranks)]))
    return np.asarray(lower + ranks % 1 * (upper - lower))


def _statistic(compute: Callable[..., Floats | float], signature: Signature) -> Learner:
    def learn(*xs: Variable, na_rm: Value = None, axis: Value = 0, **settings: Value) -> Constant:
        if axis not in (0, -1):
            raise SplinefitError(f"axis={axis!r} does not fit a column, which has only axis 0.")
        return Constant(value_of(Numbers(np.atleast_1d(compute(*xs, **settings)))))

    return learn, signature


_PLAIN = Signature(settings=("na.rm",))
_QUANTILE = Signature(settings=("probs", "na.rm", "names", "type"), aliases={"q": "probs"})
_NUMPY = Signature(settings=("axis",), aliases={"a": "x"}, by_name=("na.rm",))
_NUMPY_SPREAD = Signature(settings=("axis",), aliases={"a": "x"}, by_name=("ddof", "na.rm"))
_NUMPY_QUANTILE = Signature(("x",), ("probs", "axis"), {"a": "x", "q": "probs"}, ("na.rm",))

SUMMARIES: dict[str, Learner] = {
    "mean": _statistic(_mean, Signature(settings=("trim", "na.rm"))),
    "median": _statistic(lambda x: x.distribution.quantiles(0.5), _PLAIN),
    "min": _statistic(lambda x: x.distribution.low, _PLAIN),
    "max": _statistic(lambda x: x.distribution.high, _PLAIN),
    "range": _statistic(lambda x: np.array([x.distribution.low, x.distribution.high]), _PLAIN),
    "sum": _statistic(
        lambda *xs: sum(x.distribution.total for x in xs), Signature(None, ("na.rm",))
    ),
    "IQR": _statistic(
        lambda x, type=7: np.diff(quantiles(x, (0.25, 0.75), type=type)),
        Signature(settings=("na.rm", "type")),
    ),
    "quantile": _statistic(quantiles, _QUANTILE),
    "percentile": _statistic(partial(quantiles, top=100), _NUMPY_QUANTILE),
    "sd": _statistic(standard_deviation, Signature(settings=("na.rm",), by_name=("ddof",))),
    "var": _statistic(_variance, Signature(settings=("y", "na.rm"), by_name=("ddof",))),
    "np.std": _statistic(partial(standard_deviation, ddof=0), _NUMPY_SPREAD),
    "np.var": _statistic(partial(_variance, ddof=0), _NUMPY_SPREAD),
}
NUMPY_SIGNATURES = {"mean": _NUMPY, "median": _NUMPY, "sum": _NUMPY, "quantile": _NUMPY_QUANTILE}
"""Of the statistics that NumPy has under R's name, but with other arguments."""
