"""Local regression as a linear smoother, and the curve that it makes of one response."""

import copy
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError, note
from splinefit.linalg import sums_by
from splinefit.records import value_record
from splinefit.smoothers.loess.exact import LocalFits, RowFits, exact_fits, explicit_rows
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, Points, distinct
from splinefit.smoothers.loess.vertices import (
    InterpolatedFits,
    Vertices,
    choose_vertices,
    needs_vertices,
)

MAX_ROW_CELLS = 50_000_000
_FARTHEST = 1e30  # scales from the data's centre; fourth powers overflow not far beyond


@value_record
class LoessCurve:
    """A smoothed response, to evaluate anywhere. Its size follows the distinct points.

    For each point, `weights` is the rows' total weight, `totals` their weighted sum of the response
    less `level`, and `variances` that sum's variance over the scale. `spline` joins the exact fits
    at `vertices`, if there are any; places that they do not cover are still exact.
    """

    hoods: Neighbourhoods
    weights: Floats
    level: float
    totals: Floats
    variances: Floats
    vertices: Vertices | None
    spline: Floats | None

    def predict(self, x: Floats) -> Floats:
        """The fit at each row of `x`, or NaN where a predictor is missing."""
        return self.level + self._evaluate(x, variance=False)

    def variance(self, x: Floats) -> Floats:
        """The variance of `predict(x)`, over that of a row of weight 1."""
        return self._evaluate(x, variance=True)

    def rows(self, x: Floats) -> Floats:
        """The exact equivalent kernels l(x): a row for each of `x`, a column for each point.

        The fit is l(x) @ (each point's weighted mean response). A training row's share of its
        point's entry is its share of the point's weight.
        """
        return _kernels(self.hoods, self.weights, x)

    def _evaluate(self, x: Floats, *, variance: bool) -> Floats:
        placed = self.hoods.points.placed(x)
        known = (np.abs(placed) < _FARTHEST).all(axis=1)
        at, index = distinct(placed[known])
        values, exact = np.empty(len(at)), np.ones(len(at), bool)
        if self.vertices is not None and self.spline is not None:
            exact = ~self.vertices.cover(self.hoods.points, at)
            if variance:
                joined = InterpolatedFits(self.hoods, self.weights, at[~exact], self.vertices)
                values[~exact] = joined.variance(self.variances)
            else:
                values[~exact] = self.vertices.interpolate(self.spline, at[~exact])[:, 0]
        fits = exact_fits(self.hoods, self.weights, at[exact], self.hoods.radii(at[exact]))
        values[exact] = (
            fits.variance(self.variances) if variance else fits.apply(self.totals[:, None])[:, 0]
        )
        result = np.full(len(placed), np.nan)
        result[known] = values[index]
        return result


class LoessSmoother:
    """The linear map L from a response to its local regression at the training rows.

    It is working state, made once and applied often; what is worth keeping is a `curve`.
    `points` and `index` come from `collapse`. As in R, rows of weight zero count towards the span.
    """

    def __init__(
        self, points: Points, index: Integers, weights: Floats, *, span: float, degree: int
    ) -> None:
        self.hoods = Neighbourhoods(points, span, degree)
        self.index = index
        self.vertices = choose_vertices(self.hoods) if needs_vertices(points) else None
        self._weigh(weights)

    def reweighted(self, weights: Floats) -> "LoessSmoother":
        """The smoother with other weights. Its neighbourhoods are not searched for again."""
        other = copy.copy(self)
        other._weigh(weights)
        return other

    def _weigh(self, weights: Floats) -> None:
        self.weights = np.asarray(weights, float)
        if not (np.isfinite(self.weights).all() and self.weights.min() >= 0 < self.weights.max()):
            raise SplinefitError("Weights must be finite and not negative, and not all zero.")
        self.point_weights = self.by_point(self.weights)
        problem = self.hoods, self.point_weights, self.hoods.points.locations
        self.fits: LocalFits = (
            exact_fits(*problem, self._radii)
            if self.vertices is None
            else InterpolatedFits(*problem, self.vertices)
        )
        if self.fits.deficient:
            note(
                "Some neighbourhoods have too few distinct points for a polynomial of degree "
                f"{self.hoods.degree}, and use the terms that their nearest points support. "
                "A larger span or a lower degree may avoid this."
            )

    @cached_property
    def _radii(self) -> Floats:
        return self.hoods.radii(self.hoods.points.locations)

    @property
    def leverage(self) -> Floats:
        """The diagonal of L."""
        return self.fits.own[self.index] * self.weights

    @property
    def trace(self) -> float:
        """The degrees of freedom."""
        return float(self.fits.own @ self.point_weights)

    @property
    def stored(self) -> Floats | None:
        """G between the points, if they are few: L[i, j] = G[index[i], index[j]] * weights[j]."""
        return self.fits.matrix if isinstance(self.fits, RowFits) else None

    def by_point(self, values: Floats) -> Floats:
        """Sum a vector, or each column of a matrix, over the rows of each point."""
        if values.ndim == 1:
            return sums_by(self.index, values, len(self.hoods.points.counts))
        return np.column_stack([self.by_point(column) for column in values.T])

    def apply(self, y: Floats) -> Floats:
        """L @ y, for a response or a column for each of many."""
        return self.at_points(y)[self.index].reshape(y.shape)

    def at_points(self, y: Floats) -> Floats:
        """`apply`, with a row for each distinct point and a column for each response."""
        level, totals = self._centred_totals(y)
        return level + self.fits.apply(totals)

    def apply_transposed(self, v: Floats) -> Floats:
        """L.T @ v, at about the cost of `apply`."""
        spread = self.fits.apply_transposed(self.by_point(v.reshape(len(v), -1)))
        return (spread[self.index] * self.weights[:, None]).reshape(v.shape)

    def rows(self, x: Floats) -> Floats:
        """The equivalent kernels at `x`; see `LoessCurve.rows`."""
        return _kernels(self.hoods, self.point_weights, x)

    def curve(self, y: Floats, *, variances: Floats | None = None) -> LoessCurve:
        """The smooth of `y`. `variances` are those of weights * y, and by default the weights."""
        level, totals = self._centred_totals(y)
        return LoessCurve(
            hoods=self.hoods,
            weights=self.point_weights,
            level=float(level[0]),
            totals=totals[:, 0],
            variances=self.point_weights if variances is None else self.by_point(variances),
            vertices=self.vertices,
            spline=(
                self.fits.coefficients(totals) if isinstance(self.fits, InterpolatedFits) else None
            ),
        )

    def _centred_totals(self, y: Floats) -> tuple[Floats, Floats]:
        """L keeps constants, so the mean is set aside and a large one costs no accuracy."""
        columns = y.reshape(len(y), -1)
        level = self.weights @ columns / self.point_weights.sum()
        return level, self.by_point((columns - level) * self.weights[:, None])


def _kernels(hoods: Neighbourhoods, weights: Floats, x: Floats) -> Floats:
    if len(x) * len(weights) > MAX_ROW_CELLS:
        raise SplinefitError(
            f"Equivalent kernels are limited to {MAX_ROW_CELLS:,} numbers. "
            f"Ask for at most {MAX_ROW_CELLS // len(weights):,} places at a time."
        )
    placed = hoods.points.placed(x)
    known = np.flatnonzero((np.abs(placed) < _FARTHEST).all(axis=1))
    kernels, at = np.full((len(x), len(weights)), np.nan), placed[known]
    for part, rows, _, _ in explicit_rows(hoods, weights, at, hoods.radii(at)):
        kernels[known[part]] = rows * weights
    return kernels
