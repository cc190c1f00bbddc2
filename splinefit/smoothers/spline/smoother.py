"""The linear smoother that x, the weights and lam define, whatever the response."""

from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.smoothers.spline.chain import Chain, batches
from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.knots import NEGLIGIBLE, Knots
from splinefit.smoothers.spline.search import lam_with_df

MOST_JOINT_POINTS = 2000
MOST_CANCELLATION = 1e9
POINTS_PER_CHUNK = 20_000


@dataclass(frozen=True)
class Smoother:
    """The smoother of the rows at `x` with `weights`, some of which may be zero.

    Variances are per unit of scale. They are the posterior *within the natural-spline basis*: the
    values at the knots have covariance (W + lam K)^-1, and the curve is the natural spline through
    them. Wahba's process has the same posterior at the knots. Elsewhere it adds what would stay
    unknown if those values were known exactly, which is proportional to 1 / lam. That part is
    taken off, so the bands are those of a GAM with this basis, and they stay finite at lam=0.
    """

    x: Floats
    weights: Floats
    knots: Knots
    lam: float

    def df_at(self, lam: float) -> float:
        """The trace that the smoother would have with another lam."""
        require_lam(lam)
        return self.knots.df(lam)

    def lam_at(self, df: float) -> float:
        """The lam that would give the smoother this trace."""
        return lam_with_df(df, self.knots, self.knots.df)

    def apply(self, responses: Floats) -> Floats:
        """The fitted values of a response with a value for each row, or of each column of many."""
        if responses.ndim not in (1, 2) or len(responses) != len(self.x):
            raise SplinefitError(
                f"the responses have shape {responses.shape}. Give one value, or one row of "
                f"values, for each of the {len(self.x):,} rows."
            )
        columns = responses.reshape(len(self.x), -1)
        used = self.weights > 0
        totals = np.zeros((len(self.knots), columns.shape[1]))
        knot_of_row = np.searchsorted(self.knots.x, self.x[used])
        np.add.at(totals, knot_of_row, self.weights[used, None] * columns[used])
        fitted = np.empty(columns.shape)
        for batch in batches(columns.shape[1], len(self.knots)):
            chain = self.knots.chain(self.lam, totals[:, batch])
            fitted[:, batch] = Curve(self.knots.x, chain.derivatives()).evaluate(self.x)
        return fitted.reshape(responses.shape)

    def equivalent_kernel(self, at: float) -> Floats:
        """The weight that the fitted value at one point gives to each row's response."""
        lam = max(self.lam, self.knots.interpolating_lam)
        covariances = self._process_covariance(np.array([at]), np.array([lam]), self.knots.x)[:, 0]
        knot_of_row = np.minimum(np.searchsorted(self.knots.x, self.x), len(self.knots) - 1)
        return self.weights * covariances[knot_of_row]

    def variances(self, at: Floats, derivative: int = 0) -> Floats:
        """The posterior variance of the curve, or of its slope, at any points. NaN gives NaN."""
        if derivative not in (0, 1):
            raise SplinefitError(f"derivative={derivative!r} has no standard error. Use 0 or 1.")
        return self._variances_and_lams(at, derivative)[0]

    def covariance(self, at: Floats) -> Floats:
        """The joint posterior covariance of the curve at finite points. Each costs O(n)."""
        if len(at) > MOST_JOINT_POINTS:
            raise SplinefitError(
                f"a joint covariance takes at most {MOST_JOINT_POINTS:,} points, not {len(at):,}. "
                "Use a coarser grid."
            )
        _, lams = self._variances_and_lams(at, 0)
        exact = np.full(len(at), self._exact_lam)
        process = self._process_covariance(at, lams, at)
        within = process - self._process_covariance(at, exact, at) * (exact / lams)
        return (within + within.T) / 2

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
        pending, lam = np.arange(len(at)), max(self.lam, knots.interpolating_lam)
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


def require_lam(lam: float) -> None:
    """Refuse a lam that is negative or NaN."""
    if not lam >= 0:
        raise SplinefitError(f"lam={lam:g} is out of range. Use 0 (interpolation) or more.")
