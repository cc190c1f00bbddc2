"""The choice of a span by leave-one-out or generalized cross-validation."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import collecting_notes
from splinefit.progress import progress
from splinefit.records import value_record
from splinefit.smoothers.loess.neighbourhoods import Points, fewest_neighbours
from splinefit.smoothers.loess.smoother import LoessSmoother
from splinefit.smoothers.loess.vertices import needs_vertices

METHODS = ("LOOCV", "GCV")
_WIDEST = 2.0
_COARSE_STEPS, _FINE_STEPS = 16, 8


@value_record
class SpanPath:
    """The spans tried, in order, with their df and criterion (infinite where undefined)."""

    method: str
    spans: Floats
    df: Floats
    criterion: Floats

    @property
    def best(self) -> float:
        """The widest span that is as good as any."""
        return float(self.spans[self.criterion <= self.criterion.min() * (1 + 1e-9)][-1])


def criterion(method: str, residuals: Floats, leverage: Floats, weights: Floats) -> float:
    """An estimate of the weighted mean squared error of prediction.

    LOOCV takes away each row's weight in turn, and keeps the neighbourhoods' radii.
    """
    used = weights > 0
    room = 1 - (leverage[used] if method == "LOOCV" else leverage[used].mean())
    if np.min(room) < 1e-8:
        return np.inf
    return float(np.average((residuals[used] / room) ** 2, weights=weights[used]))


def search_spans(
    points: Points, index: Integers, y: Floats, weights: Floats, *, degree: int, method: str
) -> SpanPath:
    """Try a geometric grid, then a finer one about its best: the criterion is a step function."""
    # Vertices cannot follow a surface whose neighbourhoods are very small.
    floor = 0.05 if needs_vertices(points) else 0.005
    narrowest = np.clip(2 * fewest_neighbours(points, degree) / len(y), floor, _WIDEST / 1.5)
    rounding = (1e-10 * np.ptp(y) + 1e-14 * np.abs(y).max()) ** 2
    tried: dict[float, tuple[float, float]] = {}

    def path_with(spans: Floats) -> SpanPath:
        for span in {float(f"{span:.3g}") for span in spans} - tried.keys():
            smoother = LoessSmoother(points, index, weights, span=span, degree=degree)
            score = criterion(method, y - smoother.apply(y), smoother.leverage, weights)
            tried[span] = smoother.trace, max(score, rounding)
            advance()
        ordered = sorted(tried)
        df, scores = np.array([tried[span] for span in ordered]).T
        return SpanPath(method, np.array(ordered), df, scores)

    steps = _COARSE_STEPS + _FINE_STEPS
    with collecting_notes(warn=False), progress("Choosing the span", "spans", steps) as advance:
        coarse = path_with(np.geomspace(narrowest, _WIDEST, _COARSE_STEPS))
        best = int(np.searchsorted(coarse.spans, coarse.best))
        around = coarse.spans[max(best - 1, 0) : best + 2]
        return path_with(np.geomspace(around[0], around[-1], _FINE_STEPS + 2))
