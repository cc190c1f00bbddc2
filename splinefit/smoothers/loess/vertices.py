"""Interpolation between exact fits, for many distinct points in two to four dimensions.

The vertices are data points, each in turn the one farthest from those already chosen, measured in
neighbourhood radii. So they follow the data, and crowd where the surface can bend fastest. A cubic
polyharmonic spline joins them, which unlike a grid needs no fit at empty corners.
"""

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.records import value_record
from splinefit.smoothers.loess import loops, polynomials
from splinefit.smoothers.loess.exact import exact_fits
from splinefit.smoothers.loess.neighbourhoods import (
    Neighbourhoods,
    Points,
    chunks,
    squared_distances,
)

MAX_EXACT_POINTS = 10_000
MAX_VERTICES = 1500
_PROBES = 16
_CLOSE_ENOUGH = 0.03  # radii from any point to its nearest vertex


def needs_vertices(points: Points) -> bool:
    """One predictor is exact at any size."""
    return len(points.scale) > 1 and len(points.counts) > MAX_EXACT_POINTS


@value_record
class Vertices:
    """Places of exact fits, their radii, and the most radii from any point to its nearest.

    Nearness to a vertex is measured after multiplying by `stretch`.
    """

    locations: Floats
    radii: Floats
    reach: float
    stretch: Floats

    def cover(self, points: Points, at: Floats) -> Booleans:
        """Which of `at` are within the data's range, and as near a vertex as the data are."""
        low, high = points.locations.min(axis=0), points.locations.max(axis=0)
        covered = ((low <= at) & (at <= high)).all(axis=1)
        columns, at = np.asfortranarray(self.locations @ self.stretch), at @ self.stretch
        limits = (self.reach * self.radii) ** 2
        for part in chunks(len(at), len(limits)):
            covered[part] &= (squared_distances(at[part], columns) <= limits).any(axis=1)
        return covered

    def interpolate(self, coefficients: Floats, at: Floats) -> Floats:
        """Evaluate the splines in the columns of `coefficients`."""
        radial, trend = np.split(coefficients, [len(self.radii)])
        values = _radial_sums(self.warp(self.locations), radial, self.warp(at))
        for part in chunks(len(at), len(trend)):
            values[part] += self.trend(at[part]) @ trend
        return values

    def warp(self, x: Floats) -> Floats:
        """Draw in long tails, whose cubed distances would swamp those in the bulk of the data."""
        return np.arcsinh(x @ self.stretch / 4)

    def trend(self, x: Floats) -> Floats:
        """Linear terms for the spline's sake, and quadratics so that it keeps them, like loess."""
        return np.hstack([polynomials.monomials(x @ self.stretch, 2), self.warp(x)])


def choose_vertices(hoods: Neighbourhoods) -> Vertices:
    """Vertices depend on the predictors and the span alone, so the smoother stays linear."""
    locations = np.asfortranarray(hoods.points.locations)
    stretch = _stretch(hoods)
    stretched = np.asfortranarray(locations @ stretch)
    gaps = np.full(len(locations), np.inf)
    chosen: list[int] = []
    radii: list[float] = []
    # A point tied often enough to fill its neighbourhood stands for no other.
    smallest = 1e-100
    while len(chosen) < MAX_VERTICES and gaps[farthest := int(gaps.argmax())] > _CLOSE_ENOUGH**2:
        chosen.append(farthest)
        radii.append(hoods.radii_from(squared_distances(locations[farthest, None], locations))[0])
        squared = squared_distances(stretched[farthest, None], stretched)
        np.minimum(gaps, squared[0] / max(radii[-1], smallest) ** 2, out=gaps)
    reach = float(np.sqrt(gaps.max())) * (1 + 1e-9)
    return Vertices(hoods.points.locations[chosen], np.array(radii), reach, stretch)


class Interpolator:
    """The factorised equations of a spline through values at the vertices."""

    def __init__(self, vertices: Vertices) -> None:
        warped, trend = vertices.warp(vertices.locations), vertices.trend(vertices.locations)
        # A predictor with two or three values makes some columns of the trend redundant.
        norms = np.linalg.norm(trend, axis=0)
        norms[norms == 0] = 1
        basis, singular, rotation = np.linalg.svd(trend / norms, full_matrices=False)
        kept = singular > 1e-9
        self._to_trend = (rotation[kept] / norms).T / singular[kept]
        basis, radial = basis[:, kept], squared_distances(warped, warped) ** 1.5
        corner = np.zeros((kept.sum(), kept.sum()))
        self._factors = linalg.lu_factor(np.block([[radial, basis], [basis.T, corner]]))

    def coefficients(self, values: Floats) -> Floats:
        """For `Vertices.interpolate`, a column for each column of `values`."""
        padded = np.pad(values, ((0, self._to_trend.shape[1]), (0, 0)))
        radial, trend = np.split(linalg.lu_solve(self._factors, padded), [len(values)])
        return np.vstack([radial, self._to_trend @ trend])

    def transposed(self, radial: Floats, trend: Floats) -> Floats:
        """The transpose of `coefficients`, whose equations are symmetric."""
        right = np.vstack([radial, self._to_trend.T @ trend])
        return linalg.lu_solve(self._factors, right)[: len(radial)]


class InterpolatedFits:
    """Local fits at places that the vertices cover. Positive quantities go by their logarithms."""

    def __init__(
        self, hoods: Neighbourhoods, weights: Floats, at: Floats, vertices: Vertices
    ) -> None:
        self._at, self._vertices, self._interpolator = at, vertices, Interpolator(vertices)
        self._exact = exact_fits(hoods, weights, vertices.locations, vertices.radii)
        self.own = self._positive(self._exact.own)
        self.deficient = self._exact.deficient

    def coefficients(self, totals: Floats) -> Floats:
        """The splines through the exact fits to `totals`."""
        return self._interpolator.coefficients(self._exact.apply(totals))

    def apply(self, totals: Floats) -> Floats:
        return self._vertices.interpolate(self.coefficients(totals), self._at)

    def apply_transposed(self, values: Floats) -> Floats:
        vertices, at = self._vertices, self._at
        radial = _radial_sums(vertices.warp(at), values, vertices.warp(vertices.locations))
        at_vertices = self._interpolator.transposed(radial, vertices.trend(at).T @ values)
        return self._exact.apply_transposed(at_vertices)

    def variance(self, variances: Floats) -> Floats:
        return self._positive(self._exact.variance(variances))

    def _positive(self, values: Floats) -> Floats:
        coefficients = self._interpolator.coefficients(np.log(values)[:, None])
        return np.exp(self._vertices.interpolate(coefficients, self._at)[:, 0])


def _radial_sums(centres: Floats, coefficients: Floats, at: Floats) -> Floats:
    columns, sums = np.ascontiguousarray(centres.T), np.empty((coefficients.shape[1], len(at)))
    for weights, out in zip(np.ascontiguousarray(coefficients.T), sums, strict=True):
        loops.cubed_distance_sums.compiled(columns, weights, at, out)
    return sums.T


def _stretch(hoods: Neighbourhoods) -> Floats:
    """A map that makes the points of a typical neighbourhood a round cloud.

    A local polynomial varies across a thin cloud, as of correlated predictors, however thin it is.
    """
    locations = hoods.points.locations
    pooled = np.zeros((locations.shape[1],) * 2)
    for probe in hoods.points.spread_out(_PROBES):
        squared = squared_distances(probe[None], locations)
        radius = hoods.radii_from(squared)[0]
        offsets = (locations[squared[0] < radius**2] - probe) / radius
        pooled += offsets.T @ offsets
    variances, axes = np.linalg.eigh(pooled)
    thick = variances > 1e-10 * variances[-1]
    return axes * np.sqrt(np.divide(variances[-1], variances, np.ones(len(axes)), where=thick))
