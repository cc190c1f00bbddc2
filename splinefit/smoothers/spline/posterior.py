"""The uncertainty of a smoothing spline, which needs its knots and lam but not its rows."""

from collections.abc import Iterator

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.records import value_record
from splinefit.smoothers.spline.chain import Chain, batches
from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.knots import NEGLIGIBLE, Knots

MOST_JOINT_POINTS = 2000
MOST_CANCELLATION = 1e9
POINTS_PER_CHUNK = 20_000
MOST_BENDING_CELLS = 500_000_000
"""Points times knots, since the variance of a second derivative takes a pass for each point."""
SLOPE_STEP = 1e-4
"""As a share of the range of x. Only correlations come from differences, so it need not be tiny."""


@value_record
class Posterior:
    """What is known of the curve, whatever the response.

    Variances are per unit of scale. They are the posterior *within the natural-spline basis*: the
    values at the knots have covariance (W + lam K)^-1, and the curve is the natural spline through
    them. Wahba's process has the same posterior at the knots. Elsewhere it adds what would stay
    unknown if those values were known exactly, which is proportional to 1 / lam. That part is
    taken off, so the bands are those of a GAM with this basis, and they stay finite at lam=0.

    Under that prior the second derivative is white noise, whose variance grows without bound as
    knots are added. So its variance is the sampling variance of the estimate, which omits bias.
    """

    knots: Knots
    lam: float

    def kernels(self, at: Floats) -> Floats:
        """The fit at each point as a row of multipliers of the knots' weighted totals."""
        lams = np.full(len(at), self._positive_lam)
        return self._process_covariance(at, lams, self.knots.x).T

    def variances(self, at: Floats, derivative: int = 0) -> Floats:
        """The variance of the curve or of a derivative, at any points. NaN gives NaN."""
        if derivative == 2:
            parts = [self.knots.weights @ kernel**2 for kernel in self._bending_kernels(at)]
            return np.hstack([np.empty(0), *parts])
        return self._variances_and_lams(at, derivative)[0]

    def covariance(self, at: Floats, derivative: int = 0) -> Floats:
        """The joint covariance of the curve or of a derivative at finite points, O(n) for each."""
        if len(at) > MOST_JOINT_POINTS:
            raise SplinefitError(
                f"a joint covariance takes at most {MOST_JOINT_POINTS:,} points, not {len(at):,}. "
                "Use a coarser grid."
            )
        by_derivative = self._value_covariance, self._slope_covariance, self._bending_covariance
        covariance = by_derivative[derivative](at)
        return (covariance + covariance.T) / 2

    def _value_covariance(self, at: Floats) -> Floats:
        _, lams = self._variances_and_lams(at, 0)
        exact = np.full(len(at), self._exact_lam)
        process = self._process_covariance(at, lams, at)
        return process - self._process_covariance(at, exact, at) * (exact / lams)

    def _slope_covariance(self, at: Floats) -> Floats:
        step = SLOPE_STEP * np.ptp(self.knots.x)
        ends = self._value_covariance(np.concatenate([at - step / 2, at + step / 2]))
        return np.diff(np.diff(ends.reshape(2, len(at), 2, -1), axis=0), axis=2)[0, :, 0] / step**2

    def _bending_covariance(self, at: Floats) -> Floats:
        """A column is the second derivative of the fit to a point's own kernel."""
        knots, columns = self.knots, []
        for kernel in self._bending_kernels(at):
            chain = knots.chain(self.lam, (knots.weights * kernel.T).T)
            columns.append(Curve(knots.x, chain.derivatives()).evaluate(at, 2))
        return np.column_stack(columns)

    def _bending_kernels(self, at: Floats) -> Iterator[Floats]:
        """As `kernels` for the second derivative, in batches, with a column for each point.

        lam f''(t) sums the weighted residuals times the hinge (t - x)+. W(I - S) is symmetric, so
        the multipliers are the residuals that the smoother leaves of that hinge.
        """
        knots = self.knots
        if len(at) * len(knots) > MOST_BENDING_CELLS:
            raise SplinefitError(
                f"With {len(knots):,} knots, second derivatives are limited to "
                f"{MOST_BENDING_CELLS // len(knots):,} points at a time. Use a coarser grid."
            )
        for batch in batches(len(at), len(knots)):
            hinges = np.maximum(np.add.outer(-knots.x, at[batch]), 0) * (at[batch] < knots.x[-1])
            chain = knots.chain(self.lam, (knots.weights * hinges.T).T)
            precision, mean = chain.left_out()
            yield (hinges - mean) * (precision / self._positive_lam) / (chain.weights + precision)

    @property
    def _positive_lam(self) -> float:
        return max(self.lam, self.knots.interpolating_lam)

    @property
    def _exact_lam(self) -> float:
        """A lam at which the values at the knots are known exactly, beside any lam of a fit."""
        return NEGLIGIBLE * self.knots.interpolating_lam

    def _variances_and_lams(self, at: Floats, derivative: int) -> tuple[Floats, Floats]:
        """Variances, and the lam that gave each.

        The subtraction cancels only where the spline already interpolates its neighbours. There
        the answer no longer depends on lam, so a larger one gives it, to about five digits. The
        exception is beside an interpolated cluster of x that is thousands of times tighter than
        the point's own gap: the variance is then enormous, and this understates it.
        """
        knots = self.knots
        exact = Chain.solve(np.diff(knots.x), knots.weights, np.zeros(len(knots)), self._exact_lam)
        unknowable = self._process_variances(exact, at, derivative) * self._exact_lam
        variances, lams = np.empty(len(at)), np.empty(len(at))
        pending, lam = np.arange(len(at)), self._positive_lam
        while len(pending):
            excess = unknowable[pending] / lam
            within = self._process_variances(knots.chain(lam), at[pending], derivative) - excess
            variances[pending], lams[pending] = within, lam
            pending, lam = pending[excess > MOST_CANCELLATION * np.abs(within)], 30 * lam
        return variances, lams

    def _process_variances(self, chain: Chain, at: Floats, derivative: int) -> Floats:
        chunks = np.array_split(at, len(at) // POINTS_PER_CHUNK + 1)
        return np.concatenate([chain.variances(self.knots.x, part, derivative) for part in chunks])

    def _process_covariance(self, sources: Floats, lams: Floats, targets: Floats) -> Floats:
        """The process's posterior covariance, a column for each source with its own lam.

        A column is the fit to a unit total, put with no weight at the source.
        """
        if not np.isfinite(sources).all():
            raise SplinefitError("the points must be finite. Leave out the missing ones.")
        points = np.union1d(self.knots.x, sources)
        weights = np.zeros(len(points))
        weights[np.searchsorted(points, self.knots.x)] = self.knots.weights
        rows = np.searchsorted(points, targets)
        covariance = np.empty((len(targets), len(sources)))
        for batch in batches(len(sources), len(points)):
            totals = np.equal.outer(points, sources[batch]).astype(float)
            chain = Chain.solve(np.diff(points), weights, totals, lams[batch])
            covariance[:, batch] = chain.values()[rows]
        return covariance
