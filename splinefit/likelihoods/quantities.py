"""What a fit predicts, where that depends on several linear predictors."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.links import Link
from splinefit.records import value_record

_STEP = 2.0**-10


@value_record
class Quantity:
    """A smooth function of a row's linear predictors, such as a zero-inflated mean."""

    name: str
    link: Link
    """To the scale on which its intervals are symmetric."""
    function: Callable[[Floats], Floats]
    """Gives it on that scale, from `eta`."""
    ignored: tuple[int, ...] = ()
    """The predictors on which it does not depend, so that their columns are not needed."""
    with_units: tuple[int, ...] = ()
    """Those that have the response's units, in which a step of 1 may be of any size."""
    exact_gradient: Callable[[Floats], Floats] | None = None
    """If it is known. It has further rows for any extra parameters that the quantity uses."""

    @np.errstate(all="ignore")
    def linked(self, eta: Floats) -> Floats:
        return self.function(eta)

    def values(self, eta: Floats) -> Floats:
        return self.link.mean(self.linked(eta))

    def values_and_gradient(self, eta: Floats) -> tuple[Floats, Floats]:
        linked = self.linked(eta)
        return self.link.mean(linked), self.link.slope(linked) * self.gradient(eta)

    @np.errstate(all="ignore")
    def gradient(self, eta: Floats) -> Floats:
        """Of `linked`: exact, or else by central differences whose steps are powers of two."""
        if self.exact_gradient is not None:
            return self.exact_gradient(eta)
        gradient = np.zeros_like(eta)
        for k in (k for k in range(len(eta)) if k not in self.ignored):
            size, move = np.nan_to_num(np.abs(eta[k])), np.zeros_like(eta)
            unit = size + (size.max(initial=0) or 1.0) if k in self.with_units else 1.0
            move[k] = 2 ** np.floor(np.log2(_STEP * unit))
            near, far = (self.linked(eta + m * move) - self.linked(eta - m * move) for m in (1, 2))
            gradient[k] = (8 * near - far) / (12 * move[k])
        return gradient
