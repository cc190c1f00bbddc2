"""What a fit predicts, where that depends on several linear predictors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.links import Link

_STEP = 2.0**-8


@dataclass(frozen=True)
class Quantity:
    """A smooth function of all of a row's linear predictors, such as a zero-inflated mean."""

    name: str
    link: Link
    """To the scale on which its intervals are symmetric."""
    function: Callable[[Floats], Floats]
    """Gives it on that scale, from `eta`."""

    @np.errstate(all="ignore")
    def linked(self, eta: Floats) -> Floats:
        return self.function(eta)

    def values(self, eta: Floats) -> Floats:
        return self.link.mean(self.linked(eta))

    @np.errstate(all="ignore")
    def gradient(self, eta: Floats, units: Floats) -> Floats:
        """Of `linked`, by central differences. `units` are moves of `eta` that are not large."""

        def slope(k: int) -> Floats:
            move = np.zeros_like(eta)
            move[k] = 2 ** np.floor(np.log2(_STEP * units[k]))
            near, far = (self.linked(eta + m * move) - self.linked(eta - m * move) for m in (1, 2))
            return np.where(move[k] > 0, (8 * near - far) / (12 * move[k]), 0.0)

        return np.array([slope(k) for k in range(len(eta))])
