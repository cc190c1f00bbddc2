"""Finding lam: the one with given df, or the one at a criterion's global minimum."""

import math
from collections.abc import Callable

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError, note, warn
from splinefit.records import value_record
from splinefit.smoothers.spline.knots import Knots

# For some lams: the df, the scores (NaN where there is no fit), and whether means are saturated.
Trial = Callable[[Floats], tuple[Floats, Floats, Booleans]]
Point = tuple[float, float, float]  # lam, df and score

# Past this share of the most df, or once means saturate, the scan goes on only while the criterion
# reaches new lows. Dips out there are accidents: GCV is ruled by the few closest pairs of x, and
# UBRE rewards a curve that separates the classes, since saturated rows count for no df.
ROUGH_SHARE = 0.9
DF_TOLERANCE = 1e-3
MOST_TRUSTED_SHARE = 0.8
ROUGH_REMEDY = "Unless the data are almost free of noise, give df or try another method."


@value_record
class CriterionPath:
    """A criterion at every lam that was tried, from the straight line towards interpolation."""

    lam: Floats
    df: Floats
    score: Floats


def lam_with_df(df: float, knots: Knots, df_at: Callable[[float], float]) -> float:
    """Invert `df_at`, which runs from the number of knots at lam=0 to 2 at infinity."""
    from scipy.optimize import brentq

    if not 2 <= df <= len(knots):
        raise SplinefitError(
            f"df={df:g} is out of range. Use from 2 (a straight line) to {len(knots):,} "
            "(the number of distinct x)."
        )
    if df - 2 < 1e-9:
        return math.inf
    if len(knots) - df < 1e-9:
        return 0.0

    def excess(log_lam: float) -> float:
        return math.log(df_at(math.exp(log_lam)) / df)

    # Start from the df of evenly spread x (Silverman 1984), and step until the sign changes.
    near = math.log(knots.natural_lam / (64 * (df - 1) ** 4))
    step = math.copysign(2, excess(near))
    while excess(near + step) * step > 0:
        near += step
        if not knots.interpolating_lam < math.exp(near) < 1e12 * knots.natural_lam:
            raise SplinefitError(f"no lam gives df={df:.12g} on these data. Use a smaller df.")
    return math.exp(brentq(excess, near, near + step, xtol=1e-10))


def best_lam(
    trial: Trial, scanned: list[Point], method: str, nobs: int
) -> tuple[float, CriterionPath]:
    """Refine each dip of a scan that could be the lowest, and report a minimum at either end."""
    from scipy.optimize import minimize_scalar

    tried = list(scanned)
    grid, _, scores = np.array(tried).T

    def score(log_ratio: float, centre: float) -> float:
        lam = centre * math.exp(log_ratio)
        dfs, values, _ = trial(np.array([lam]))
        if math.isnan(values[0]):
            return float(scores.max())
        tried.append((lam, dfs[0], values[0]))
        return float(values[0])

    for dip in _promising_dips(scores):
        step = math.log(grid[dip - 1] / grid[dip])
        minimize_scalar(score, bounds=(-step, step), args=(grid[dip],), options={"xatol": 1e-4})

    path = CriterionPath(*np.array(sorted(tried, reverse=True)).T)
    best = int(np.argmin(path.score))
    if best == 0:
        note(f"{method} is lowest for a straight line, so the fit is one.")
        return math.inf, path
    if best == len(tried) - 1:
        warn(
            f"{method} is still falling at the rough end of the search, with {path.df[best]:.1f} "
            f"df. {ROUGH_REMEDY}"
        )
    elif path.df[best] - 2 > MOST_TRUSTED_SHARE * (nobs - 2):
        warn(f"{method} chose {path.df[best]:.1f} df for only {nobs:,} rows. {ROUGH_REMEDY}")
    return float(path.lam[best]), path


def scan(trial: Trial, knots: Knots, *, per_decade: int, batch: int) -> list[Point]:
    """Try a grid of lams, `batch` at a time, from the straight line towards interpolation."""
    decades = math.log10(knots.natural_lam / knots.interpolating_lam)
    grid = knots.natural_lam * 10 ** -np.arange(-1, decades, 1 / per_decade)
    tried: list[Point] = []
    lowest = math.inf
    for start in range(0, len(grid), batch):
        lams = grid[start : start + batch]
        for lam, df, score, is_saturated in zip(lams, *trial(lams), strict=True):
            if math.isnan(score):
                return tried
            tried.append((lam, df, score))
            is_rough = is_saturated or df - 2 > ROUGH_SHARE * (len(knots) - 2)
            if (is_rough and score > lowest) or len(knots) - df < DF_TOLERANCE:
                return tried
            lowest = min(lowest, score)
    return tried


def _promising_dips(scores: Floats) -> list[int]:
    """The local minima that twice the depth of a parabola would take below the lowest score."""
    before, here, after = scores[:-2], scores[1:-1], scores[2:]
    reach = here - (np.maximum(before, after) - here) / 4
    is_dip = (here < before) & (here <= after) & (reach <= scores.min())
    return [int(index) + 1 for index in np.flatnonzero(is_dip)]
