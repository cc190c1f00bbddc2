"""The values that a continuous response can take, and a scale on which they have no bounds."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import LINKS, Link
from splinefit.records import value_record


@value_record
class Support:
    lowest: float
    _map: Link

    def unbounded(self, y: Floats) -> Floats:
        return self._map.link(y)

    def bounded(self, t: Floats) -> Floats:
        return self._map.mean(t)

    def slope(self, t: Floats) -> Floats:
        """Of `bounded`."""
        return self._map.slope(t)

    def unbounded_spread(self, t: Floats, spread: Floats) -> Floats:
        """Roughly what a standard deviation of the response comes to, about `t`."""
        ratio = spread / self.slope(t)
        return np.log1p(ratio) if np.isfinite(self.lowest) else ratio


def support_of(family: Family) -> Support:
    """The real line, the positive numbers or the unit interval."""
    below_zero, above_one = family.in_range(np.array([-1.0, 2.0]))
    if below_zero:
        return Support(-np.inf, LINKS["identity"])
    return Support(0.0, LINKS["log" if above_one else "logit"])
