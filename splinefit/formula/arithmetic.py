"""Row-wise functions of numbers.

Model files hold these names, so what one computes never changes. A correction gets a new name.
"""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Numbers
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import (
    Signature,
    flag_setting,
    number_setting,
    numbers_setting,
    whole_setting,
)
from splinefit.formula.operands import Operand, RowFunction
from splinefit.formula.syntax import Value


def _numeric(compute: Callable[..., Floats], signature: Signature) -> RowFunction:
    def apply(*operands: Operand, **settings: Value) -> Column:
        return Numbers(compute(*(operand.numbers for operand in operands), **settings))

    return RowFunction(apply, signature, can_be_undefined=True)


def _power(x: Floats, y: Floats) -> Floats:
    # NumPy squares much faster with a scalar exponent, and makes 1 of NaN^0 and 1^NaN.
    return np.where(np.isnan(x) | np.isnan(y), np.nan, x ** (y[0] if len(y) == 1 else y))


def _log(x: Floats, base: Value = math.e) -> Floats:
    base = number_setting("base", base)
    if base in (2, 10):  # exact at the powers of the base
        return np.log2(x) if base == 2 else np.log10(x)
    return np.log(x) / np.log(base)


def _round(x: Floats, digits: Value = 0) -> Floats:
    return np.round(x, whole_setting("digits", digits, -100, 100))


def _nearest_decimal(x: Floats, digits: Value = 0) -> Floats:
    """R's rounding: the nearer of the two candidates as they are stored, or else the even one.

    NumPy rounds 10 * 0.15, which is exactly 1.5, although 0.15 is stored as a little less.
    """
    places = math.floor(number_setting("digits", digits) + 0.5)
    scale = 10.0 ** whole_setting("digits", places, -100, 100)
    steps = np.floor(x * scale)
    below, above = steps / scale, np.ceil(x * scale) / scale
    is_below = (x - below < above - x) | ((x - below == above - x) & (steps % 2 == 0))
    nearest = np.where(is_below, below, above)
    if places < 0:  # 0.1 is not exact, but the multiple of 10 must be
        return np.asarray(np.round(nearest, places))
    return np.where((places > 0) & (np.abs(x) * scale >= 1e15), x, nearest)


def _distribution_function(
    standard: np.ufunc,
    logarithm: np.ufunc,
    q: Floats,
    location: Value = 0,
    scale: Value = 1,
    lower_tail: Value = True,
    log_p: Value = False,
) -> Floats:
    """Of a symmetric distribution, given its `standard` form and the `logarithm` of that."""
    z = (q - number_setting("The location", location)) / _signed_scale(scale, lower_tail)
    return np.asarray((logarithm if flag_setting("log.p", log_p) else standard)(z))


def _quantile_function(
    standard: np.ufunc,
    p: Floats,
    location: Value = 0,
    scale: Value = 1,
    lower_tail: Value = True,
) -> Floats:
    z = np.asarray(standard(p))
    return number_setting("The location", location) + _signed_scale(scale, lower_tail) * z


def _signed_scale(scale: Value, lower_tail: Value) -> float:
    """The upper tail is the lower one of the mirror image."""
    if (size := number_setting("The scale", scale)) <= 0:
        raise SplinefitError(f"The scale must be positive, not {scale!r}.")
    return size if flag_setting("lower.tail", lower_tail) else -size


def _extreme(strict: np.ufunc, skipping: np.ufunc, *xs: Floats, na_rm: Value = False) -> Floats:
    return reduce(skipping if flag_setting("na.rm", na_rm) else strict, xs)


def _clip(x: Floats, low: Value = -np.inf, high: Value = np.inf) -> Floats:
    return np.clip(x, numbers_setting("low", low).max(), numbers_setting("high", high).min())


_OF_ONE: dict[str, Callable[[Floats], Floats]] = {
    "-": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "cbrt": np.cbrt,
    "square": np.square,
    "exp": np.exp,
    "expm1": np.expm1,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "floor": np.floor,
    "ceiling": np.ceil,
    "trunc": np.trunc,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "lgamma": special.gammaln,
    "as.numeric": np.asarray,
    "as.integer": np.trunc,
}
_OF_TWO: dict[str, Callable[[Floats, Floats], Floats]] = {
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_EXTREME = Signature(None, ("na.rm",))
_LIMITS = {"a_min": "low", "min": "low", "a_max": "high", "max": "high"}
_ROUND = Signature(settings=("digits",), aliases={"decimals": "digits"})
_NORMAL = {"mean": "location", "sd": "scale"}
_TAIL = ("location", "scale", "lower.tail")

ARITHMETIC = {
    **{name: _numeric(compute, Signature()) for name, compute in _OF_ONE.items()},
    **{name: _numeric(compute, Signature(("x", "y"))) for name, compute in _OF_TWO.items()},
    "+": _numeric(lambda *xs: reduce(np.add, xs), Signature(None)),
    "atan2": _numeric(np.arctan2, Signature(("y", "x"))),
    "log": _numeric(_log, Signature(settings=("base",))),
    # Freezing puts <round> in the place of R's round. A frozen round is from a model of 0.1.
    "round": _numeric(_round, _ROUND),
    "np.round": _numeric(_round, _ROUND),
    "<round>": _numeric(_nearest_decimal, _ROUND),
    "pnorm": _numeric(
        partial(_distribution_function, special.ndtr, special.log_ndtr),
        Signature(settings=(*_TAIL, "log.p"), aliases={"q": "x", **_NORMAL}),
    ),
    "plogis": _numeric(
        partial(_distribution_function, special.expit, special.log_expit),
        Signature(settings=(*_TAIL, "log.p"), aliases={"q": "x"}),
    ),
    "qnorm": _numeric(
        partial(_quantile_function, special.ndtri),
        Signature(settings=_TAIL, aliases={"p": "x", **_NORMAL}),
    ),
    "qlogis": _numeric(
        partial(_quantile_function, special.logit), Signature(settings=_TAIL, aliases={"p": "x"})
    ),
    "pmin": _numeric(partial(_extreme, np.minimum, np.fmin), _EXTREME),
    "pmax": _numeric(partial(_extreme, np.maximum, np.fmax), _EXTREME),
    "clip": _numeric(_clip, Signature(settings=("low", "high"), aliases=_LIMITS)),
}
