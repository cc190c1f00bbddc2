"""A weighted additive model, by backfitting: all the columns at once, then each lo() term."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.designs.layout import Layout
from splinefit.designs.rows import Rows
from splinefit.errors import about
from splinefit.linalg import BlockDiagonal, Factorization
from splinefit.records import record
from splinefit.smoothers.loess import LoessSmoother, collapse
from splinefit.smoothers.loess.polynomials import monomials
from splinefit.terms.backfitted.local import LocalTerm

_MOST_CYCLES = 40


@record
class Columns:
    """The model matrix X of the rows that have weight, in the layout's coordinates."""

    layout: Layout
    rows: Rows

    def times(self, coefficients: Floats) -> Floats:
        return self.rows.times(self.layout.to_rows(coefficients))[0]

    def transpose_times(self, values: Floats) -> Floats:
        return self.layout.from_rows(self.rows.transpose_times(values[None]))

    def factorization(
        self, weights: Floats, penalty: BlockDiagonal, active: Booleans
    ) -> Factorization:
        cross = self.layout.cross_from_rows(self.rows.cross(weights[None, None]))
        return Factorization.of(cross.plus(penalty), active)


def trend_fitter(basis: Floats, weights: Floats) -> Floats:
    """The matrix that turns values into their weighted least squares coefficients on `basis`."""
    root = np.sqrt(weights)
    return np.linalg.pinv(basis * root[:, None], rcond=1e-9) * root


class LocalSmoother:
    """A term's loess S followed by I - H, which takes out the weighted polynomial trend.

    Only that part is backfitted, so correlated trends cannot slow the cycles down (the
    modified algorithm of Buja, Hastie and Tibshirani 1989). As in `loess`, rows of no weight count
    towards the span, so `frame` has them, and `counts` says which are the others.
    """

    def __init__(self, term: LocalTerm, frame: Table, counts: Booleans) -> None:
        self.term, trend = term, term.trend
        x = trend.standardised(frame)
        with about(term.label):
            points, index = collapse(x)
            self.index = index[counts]
            self.smoother = LoessSmoother(
                points, self.index, np.ones(len(self.index)), span=trend.span, degree=trend.degree
            )
        self._basis = monomials(points.locations * points.scale + points.centre, trend.degree)
        self._to_trend = trend_fitter(self._basis, self.smoother.point_weights)

    def reweighted(self, weights: Floats) -> "LocalSmoother":
        if np.array_equal(weights, self.smoother.weights):
            return self
        other = copy.copy(self)
        with about(self.term.label):
            other.smoother = self.smoother.reweighted(weights)
        other._to_trend = trend_fitter(self._basis, other.smoother.point_weights)
        return other

    def smooth(self, y: Floats) -> tuple[Floats, Floats]:
        """The remainder of `y` at each point, and the trend whose removal centres it."""
        fits, counts = self.smoother.at_points(y)[:, 0], self.smoother.hoods.points.counts
        trend = self._to_trend @ fits
        trend[0] += np.average(fits - self._basis @ trend, weights=counts)
        return fits - self._basis @ trend, trend

    def leverage(self) -> Floats:
        """The diagonal of (I - H) S over the weight, for each point."""
        fits = self.smoother.fits
        in_trend = np.einsum("ij,ij->i", self._basis, fits.apply_transposed(self._to_trend.T))
        return fits.own - in_trend


@record
class Curves:
    """Each term's remainder, a row a term, as its smooth of a row of `responses`."""

    smoothers: tuple[LocalSmoother, ...]
    responses: Floats
    values: Floats


@dataclass(eq=False)
class AdditiveFit:
    """The weighted additive model of one step of local scoring."""

    smoothers: tuple[LocalSmoother, ...]
    columns: Columns
    factorization: Factorization
    weights: Floats
    advance: Callable[[], None]
    cycles: int = 0

    def solve(
        self, response: Floats, pull: Floats, values: Floats, *, share: float, least: float
    ) -> tuple[Floats, Curves]:
        """The step of the coefficients, and the curves. `pull` is the penalty's gradient.

        A cycle is an affine map of the remainders, so GMRES can combine the cycles so far into the
        best guess at its fixed point. That takes few cycles even where plain backfitting crawls.
        It stops when the gap to the fixed point is down to that `share`, or to `least`.
        """
        from scipy.sparse.linalg import LinearOperator, gmres

        def less_cycled(flat: Floats) -> Floats:
            return flat - self._cycle(0.0, 0.0, flat.reshape(values.shape)).values.ravel()

        gap = self._cycle(response, pull, values).values - values
        operator = LinearOperator((values.size, values.size), less_cycled, dtype=float)
        # What it leaves unsolved shows in the next step's change.
        jump, _ = gmres(
            operator, gap.ravel(), rtol=share, atol=least, restart=_MOST_CYCLES, maxiter=1
        )
        curves = self._cycle(response, pull, values + jump.reshape(values.shape))
        return self._step(response - curves.values.sum(axis=0), pull), curves

    def _step(self, response: Floats, pull: Floats | float) -> Floats:
        return self.factorization.solve(
            self.columns.transpose_times(self.weights * response) - pull
        )

    def _cycle(self, response: Floats | float, pull: Floats | float, values: Floats) -> Curves:
        """Fit the columns, and then each term, to what the others leave."""
        residuals = response - values.sum(axis=0)
        residuals -= self.columns.times(self._step(residuals, pull))
        partial, smoothed = np.empty_like(values), np.empty_like(values)
        for j, local in enumerate(self.smoothers):
            partial[j] = residuals + values[j]
            smoothed[j] = local.smooth(partial[j])[0][local.index]
            residuals = partial[j] - smoothed[j]
        self.cycles += 1
        self.advance()
        return Curves(self.smoothers, partial, smoothed)
