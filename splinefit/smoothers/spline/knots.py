"""The distinct x of the rows that carry weight, with the weight pooled at each."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.records import value_record
from splinefit.smoothers.spline.chain import Chain

# A lam this much smaller than another is, beside it, zero to rounding.
NEGLIGIBLE = 1e-18


@value_record
class Knots:
    """Increasing `x` and their positive `weights`: all that a smoother needs besides lam."""

    x: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.x)

    @property
    def natural_lam(self) -> float:
        """The unit of lam. With it the fit is a line but for about a 400th of a df."""
        return float(self.weights.sum() * (self.x[-1] - self.x[0]) ** 3)

    @property
    def interpolating_lam(self) -> float:
        """A positive lam that gives the fit of lam=0. Its floors keep 1 / lam from overflow."""
        gap = max(np.diff(self.x).min(), 1e-20 * (self.x[-1] - self.x[0]))
        weight = max(self.weights.min(), 1e-14 * self.weights.max())
        return float(NEGLIGIBLE * weight * gap**3)

    def chain(self, lam: float | Floats, totals: Floats | None = None) -> Chain:
        """The solved problem for the pooled weight times response, which variances do not need."""
        totals = np.zeros(len(self)) if totals is None else totals
        lam = np.maximum(lam, self.interpolating_lam)
        return Chain.solve(np.diff(self.x), self.weights, totals, lam)

    def df(self, lam: float) -> float:
        """The trace of the smoother."""
        precision, _ = self.chain(lam).left_out()
        return float(np.sum(self.weights / (self.weights + precision)))
