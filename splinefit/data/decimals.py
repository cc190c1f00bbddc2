"""Numbers of single and half precision as the decimals that they are printed as.

Widened bit for bit, a float32 0.2 is 0.20000000298, which is above a 0.2 in a formula and is not
the level 0.2. The shortest decimal that rounds to it is what was typed, up to six digits at least.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from splinefit.arrays import Floats
from splinefit.compiled import Kernel, read_only

_COMPILED_FROM = 200_000  # values

# By the 8 bits of a float32's exponent: the most decimal places that it always tells apart. At most
# one number with so many rounds to a given float32. If none does, one more place is enough.
_PLACES = np.floor((150 - np.arange(256)) * np.log10(2))
# Past 22 places a power of ten is not exact. Some huge powers of two need yet another digit.
_PLACES[(_PLACES >= 22) | (_PLACES <= -18)] = np.nan
# 10 ** places as a fraction, since 0.1 is not exact either: a row for each of the two tries.
_UP, _DOWN = (10 ** np.maximum(sign * np.array([_PLACES, _PLACES + 1]), 0) for sign in (1, -1))


def widened(values: NDArray[Any]) -> Floats:
    """Real numbers in float64. Those that already are come back without a copy."""
    if values.dtype.kind != "f" or values.itemsize > 4:
        return values.astype(np.float64, copy=False)
    if values.itemsize < 4:
        return _through_text(values)
    single = read_only(values.astype(np.float32, copy=False))
    shortest = _shortest_by_loop.compiled if len(single) >= _COMPILED_FROM else _shortest
    with np.errstate(all="ignore"):
        result = shortest(single, _UP, _DOWN)
    unread = np.flatnonzero(np.isnan(result))
    extreme = unread[~np.isnan(single[unread])]
    result[extreme] = _through_text(single[extreme])
    return result


def python_number(value: Any) -> Any:
    """One of NumPy's floats as Python's. Anything else is left as it is."""
    if isinstance(value, np.floating):
        return float(np.format_float_scientific(value) if value.itemsize < 8 else value)
    return value


def _shortest(single: NDArray[np.float32], up: Floats, down: Floats) -> Floats:
    """The same as `_through_text`, and many times quicker, but NaN beyond about 1e-14 to 1e24."""
    exponents = single.view(np.uint32) >> 23 & 255
    up, down = up.take(exponents, axis=1), down.take(exponents, axis=1)
    short, long = np.rint(single * up / down) * down / up
    return np.where(single == 0, single, np.where(short.astype(np.float32) == single, short, long))


@Kernel
def _shortest_by_loop(single: NDArray[np.float32], up: Floats, down: Floats) -> Floats:
    result, bits = np.empty(len(single)), single.view(np.uint32)
    for i in range(len(single)):
        x, e = single[i], np.uint8(bits[i] >> 23)
        if down[0, e] > 1:
            short, long = np.rint(x / down[0, e]) * down[0, e], np.rint(x / down[1, e]) * down[1, e]
            result[i] = short if np.float32(short) == x else long
        else:
            # An index in place of a branch, which the processor could not predict.
            scale = up[np.uint8(np.float32(np.rint(x * up[0, e]) / up[0, e]) != x), e]
            result[i] = np.rint(x * scale) / scale if x != 0 else x
    return result


def _through_text(values: NDArray[Any]) -> Floats:
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[positions]
