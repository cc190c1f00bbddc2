"""The stretches along which an end of a band lies above zero."""

from collections.abc import Iterator

import numpy as np

from splinefit.arrays import Floats


def positive_stretches(x: Floats, y: Floats) -> Iterator[tuple[float, float]]:
    """The stretches where the broken line through these points is above zero."""

    def crossing(inside: int, outside: int) -> float:
        if not (0 <= outside < len(x) and np.isfinite(y[inside] - y[outside])):
            return x[inside]
        return x[outside] + (x[inside] - x[outside]) * y[outside] / (y[outside] - y[inside])

    changes = np.flatnonzero(np.diff(y > 0, prepend=False, append=False))
    for first, past in changes.reshape(-1, 2):
        yield crossing(first, first - 1), crossing(past - 1, past)
