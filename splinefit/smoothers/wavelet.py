"""Wavelet shrinkage of an evenly spaced series (Donoho and Johnstone 1994, 1995; ESL 5.9).

The series is reflected at its ends, not wrapped round. So any length works, and a trend leaves no
jump for the wavelets to chase. The price is a few more coefficients than rows.
"""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import ndtri

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, counted, note, require_choice, suggestion, warn
from splinefit.records import value_record
from splinefit.smoothers.wavelet_spacing import require_even_spacing

# The discrete Meyer wavelet is left out: its filters are only nearly orthogonal.
ORTHOGONAL_FAMILIES = ("haar", "db", "sym", "coif")
FEWEST_ROWS = 4
FEWEST_FOR_NOISE = 8
# Past those whose wavelets fit within the series. Each one doubles the reflected margins.
MOST_EXTRA_LEVELS = 3


@value_record
class WaveletLevel:
    """The coefficients at one scale, before and after shrinkage.

    `level` 1 is the finest, and `spacing`, in t's units, doubles with each level. `positions` are
    the centres of the wavelets' energy. A few lie beyond the ends, in the reflected series.
    """

    level: int
    spacing: float
    positions: Floats
    coefficients: Floats
    shrunk: Floats
    threshold: float

    @property
    def kept(self) -> int:
        return int(np.count_nonzero(self.shrunk))


@value_record
class WaveletFit:
    """A wavelet smooth. `t` and `fitted` are in the order of the rows given.

    `details` run from the finest level to the coarsest. `coarse` has the scaling coefficients,
    which are never shrunk. `noise` is a standard deviation.
    """

    t: Floats
    fitted: Floats
    wavelet: str
    shrinkage: str
    threshold: str | float
    noise: float
    details: tuple[WaveletLevel, ...]
    coarse: WaveletLevel

    @property
    def kept(self) -> int:
        """The number of coefficients that are not zero, the scaling ones included."""
        return sum(level.kept for level in (*self.details, self.coarse))


def fit_wavelet(
    t: Floats,
    y: Floats,
    *,
    wavelet: str = "sym8",
    shrinkage: str = "soft",
    threshold: str | float = "universal",
    levels: int | None = None,
    show: Callable[[float], str] = "{:.12g}".format,
) -> WaveletFit:
    """Transform y, shrink its detail coefficients, and transform back.

    `threshold` is "universal" (noise * sqrt(2 log n)), "SURE" (SureShrink, level by level) or a
    number in y's units. `levels` defaults to the most at which a wavelet fits within the series.
    `show` writes a value of t in an error, such as a number of days as a date.
    """
    import pywt

    filters = _orthogonal_wavelet(wavelet)
    _require_rule(shrinkage, threshold)
    t, y = np.array(t, dtype=float), np.asarray(y, dtype=float)
    _require_series(t, y)
    order = np.argsort(t, kind="stable")
    require_even_spacing(t[order], show)
    depth = _depth(levels, len(t), filters)

    # The filters' rounded digits would let a large mean leak into the details.
    centre = y.mean()
    # Reflecting once, and not at each level as pywt would, keeps an end row from piling up weight.
    margin = (filters.dec_len - 1) * 2**depth
    padded = np.pad(y[order] - centre, margin, mode="symmetric")
    count, first, spacing = len(t), t.min(), float(np.ptp(t)) / (len(t) - 1)
    details: list[WaveletLevel] = []
    for level in range(1, depth + 1):
        padded, padded_detail = pywt.dwt(padded, filters, mode="zero")
        count, margin = pywt.dwt_coeff_len(count, filters, "zero"), margin // 2
        smooth, detail = padded[margin : margin + count], padded_detail[margin : margin + count]
        if level == 1:
            noise = _noise(detail, len(t), filters.dec_len)
        cut = _threshold(threshold, detail, noise, len(t))
        grid = 2 * spacing * np.arange(len(detail))
        positions = first + spacing * _offset(filters.dec_hi) + grid
        first, spacing = first + spacing * _offset(filters.dec_lo), 2 * spacing
        shrunk = _shrink(detail, cut, shrinkage)
        details.append(WaveletLevel(level, spacing, positions, detail, shrunk, cut))

    rebuilt = pywt.waverec([smooth, *(each.shrunk for each in details[::-1])], filters, "zero")
    fitted = np.empty(len(t))
    fitted[order] = rebuilt[: len(t)] + centre
    scaling = smooth + centre * 2 ** (depth / 2)
    coarse = WaveletLevel(depth, spacing, first + grid, scaling, scaling, 0.0)
    if isinstance(threshold, str):
        _report_on_noise(noise, y)
    return WaveletFit(t, fitted, wavelet, shrinkage, threshold, noise, tuple(details), coarse)


def sure_threshold(z: Floats) -> float:
    """SureShrink's soft threshold for coefficients whose noise has variance 1."""
    count, squares = len(z), np.sort(z**2)
    universal = math.sqrt(2 * math.log(count))
    # With this little signal, the estimate of risk is itself mostly noise.
    if squares.mean() - 1 <= math.log2(count) ** 1.5 / math.sqrt(count):
        return universal
    candidates = np.append(0, squares[squares <= universal**2])
    below = np.arange(len(candidates))
    risks = count - 2 * below + np.cumsum(candidates) + (count - below) * candidates
    return math.sqrt(candidates[np.argmin(risks)])


def _threshold(rule: str | float, detail: Floats, noise: float, rows: int) -> float:
    if not isinstance(rule, str):
        return float(rule)
    if rule == "SURE" and noise > 0:
        return noise * sure_threshold(detail / noise)
    return noise * math.sqrt(2 * math.log(rows))


def _shrink(detail: Floats, cut: float, shrinkage: str) -> Floats:
    # Not pywt.threshold, which divides 0 by 0 when a coefficient and the threshold are both zero.
    survivors = detail if shrinkage == "hard" else detail - np.sign(detail) * cut
    return np.where(np.abs(detail) > cut, survivors, 0.0)


def _noise(finest: Floats, rows: int, filter_length: int) -> float:
    """The MAD of the finest coefficients. Those that reach past an end have another variance."""
    inside = finest[filter_length // 2 - 1 : rows // 2]
    usable = inside if len(inside) >= FEWEST_FOR_NOISE else finest
    return float(np.median(np.abs(usable)) / ndtri(0.75))


def _report_on_noise(noise: float, y: Floats) -> None:
    if noise <= 1e-10 * np.ptp(y):
        note(
            "Most of the finest coefficients are zero, so the noise is estimated as zero and "
            "nothing is smoothed. For counts or rounded data, give the threshold as a number."
        )
    elif len(y) < 2 * FEWEST_FOR_NOISE:
        warn(f"The noise, and so the threshold, is estimated from only {counted(len(y), 'row')}.")


def _offset(taps: list[float]) -> float:
    """The centre of a filter's first output, in steps from its first input."""
    return 1 - float(np.arange(len(taps)) @ np.square(taps))


def _orthogonal_wavelet(name: str) -> Any:
    import pywt

    known = [each for family in ORTHOGONAL_FAMILIES for each in pywt.wavelist(family)]
    if not isinstance(name, str) or name not in known:
        is_real = isinstance(name, str) and name in pywt.wavelist()
        raise SplinefitError(
            f"wavelet={name!r} is not {'orthogonal' if is_real else 'known'}. The orthogonal "
            f"families are haar, db, sym and coif. {suggestion(name, known)}"
        )
    return pywt.Wavelet(name)


def _require_rule(shrinkage: str, threshold: object) -> None:
    require_choice("shrinkage", shrinkage, ("soft", "hard"))
    if isinstance(threshold, bool) or not isinstance(threshold, Real):
        require_choice("threshold", threshold, ("universal", "SURE"))
    elif not float(threshold) >= 0:
        raise SplinefitError(f"threshold={threshold} is out of range. Use 0 or more.")
    if threshold == "SURE" and shrinkage == "hard":
        raise SplinefitError(
            "SURE estimates the risk of soft shrinkage only. Use shrinkage='soft', or "
            "threshold='universal'."
        )


def _require_series(t: Floats, y: Floats) -> None:
    if bad := np.count_nonzero(~(np.isfinite(t) & np.isfinite(y))):
        raise SplinefitError(
            f"the time or the response is missing or infinite in {counted(int(bad), 'row')}. A "
            "wavelet smooth needs a complete series: fill the gaps, or use smooth_spline."
        )
    if len(t) < FEWEST_ROWS:
        raise SplinefitError(f"a wavelet smooth needs at least {FEWEST_ROWS} rows, not {len(t)}.")


def _depth(levels: object, rows: int, filters: Any) -> int:
    import pywt

    fitting = int(pywt.dwt_max_level(rows, filters))
    if levels is None:
        if fitting == 0:
            note(f"{filters.name} is long for {rows} rows. A shorter wavelet would smooth more.")
        return max(fitting, 1)
    most = min(rows.bit_length() - 1, fitting + MOST_EXTRA_LEVELS)
    if isinstance(levels, bool) or not isinstance(levels, Integral) or not 1 <= int(levels) <= most:
        raise SplinefitError(
            f"levels={levels!r} is out of range for {rows:,} rows. Use a whole number from 1 to "
            f"{most}."
        )
    return int(levels)
