"""Each cluster's score at the fit that leaves the cluster out, without fitting again."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.linalg import Factorization

_MOST_STEPS = 5
_LAST_STEP = 1e-3
"""The square of a step after which the series stops, over that of the scores."""


def left_out_scores(
    scores: Floats, moved: Callable[[Floats], Floats], factorization: Factorization
) -> Floats:
    """Leaving out a cluster moves the fit back by V u, which adds its own H V u to its score u.

    That moves the fit further, and the series tends to (I - H V)^-1 u, as in Mancl and DeRouen
    (2001, Biometrics 57, 126-134). One step is enough unless the clusters are few for the edf.

    Parameters
    ----------
    scores
        A row a cluster. Those of any extra parameters come last.
    moved
        The same, with the coefficients moved back by each cluster's row of its argument.
    """
    size = len(factorization.root.columns)
    moves = factorization.solve(scores[:, :size].T).T
    whole = np.vdot(moves, scores[:, :size])
    for _ in range(_MOST_STEPS):
        before, scores = scores, moved(moves)
        earlier, moves = moves, factorization.solve(scores[:, :size].T).T
        if np.vdot(moves - earlier, (scores - before)[:, :size]) <= _LAST_STEP * whole:
            break
    return scores
