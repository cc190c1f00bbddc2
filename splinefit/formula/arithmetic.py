"""Row-wise functions of numbers."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Numbers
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
    "qlogis": special.logit,
    "plogis": special.expit,
    "qnorm": special.ndtri,
    "pnorm": special.ndtr,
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

ARITHMETIC = {
    **{name: _numeric(compute, Signature()) for name, compute in _OF_ONE.items()},
    **{name: _numeric(compute, Signature(("x", "y"))) for name, compute in _OF_TWO.items()},
    "+": _numeric(lambda *xs: reduce(np.add, xs), Signature(None)),
    "atan2": _numeric(np.arctan2, Signature(("y", "x"))),
    "log": _numeric(_log, Signature(settings=("base",))),
    "round": _numeric(_round, Signature(settings=("digits",), aliases={"decimals": "digits"})),
    "pmin": _numeric(partial(_extreme, np.minimum, np.fmin), _EXTREME),
    "pmax": _numeric(partial(_extreme, np.maximum, np.fmax), _EXTREME),
    "clip": _numeric(_clip, Signature(settings=("low", "high"), aliases=_LIMITS)),
}
