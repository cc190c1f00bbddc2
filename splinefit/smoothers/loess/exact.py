"""Exact local fits at given places, by explicit rows for few points and by moments for many.

Both stand for the matrix G, with a row for each place and a column for each distinct point, such
that the fits are G @ totals, where `totals` sums weight * response over each point's rows.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.smoothers.loess import loops, polynomials
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, chunks, squared_distances

FEW_POINTS = 1500  # up to here G is stored, in at most 18 MB, and nothing is compiled
_MAX_ROUNDING = 1e-5  # relative error of a variance from moments, before explicit rows take over


class LocalFits(Protocol):
    """The matrix G, however it is held."""

    @property
    def own(self) -> Floats:
        """At places that are points, the diagonal of G."""

    @property
    def deficient(self) -> bool:
        """Whether some neighbourhood could not support the whole polynomial."""

    def apply(self, totals: Floats) -> Floats:
        """G @ totals, for a matrix of totals."""

    def apply_transposed(self, values: Floats) -> Floats:
        """G.T @ values, for a matrix of values."""

    def variance(self, variances: Floats) -> Floats:
        """G**2 @ variances: the variance of the fits, given that of independent totals."""


def exact_fits(hoods: Neighbourhoods, weights: Floats, at: Floats, radii: Floats) -> LocalFits:
    """The fits at the sorted places `at`, given each point's total weight."""
    kind = RowFits if len(weights) <= FEW_POINTS else MomentFits
    return kind(hoods, weights, at, radii)


def explicit_rows(
    hoods: Neighbourhoods, weights: Floats, at: Floats, radii: Floats
) -> Iterator[tuple[slice, Floats, Floats, Booleans]]:
    """Chunks of places, with their rows of G, their `own` entries and which are deficient."""
    locations = np.asfortranarray(hoods.points.locations)
    for part in chunks(len(at), len(weights) * (hoods.degree + 1)):
        tricube, empty = _tricube(squared_distances(at[part], locations), radii[part], weights)
        local = tricube * weights
        # Centred on its neighbours, a polynomial stays well conditioned far beyond the data.
        centres = local @ locations / local.sum(axis=1, keepdims=True)
        X = polynomials.monomials(locations.T - centres[:, :, None], hoods.degree)
        target = polynomials.monomials(at[part] - centres, hoods.degree)
        weighted = X * local[:, None, :]
        factors, deficient = polynomials.inverse_factors(weighted @ X.mT)
        solution = polynomials.solve(factors, target)
        # One step of refinement wins back the digits that normal equations lose.
        reached = (weighted @ (solution[:, None, :] @ X).mT)[:, :, 0]
        solution += polynomials.solve(factors, target - reached)
        rows = tricube * (solution[:, None, :] @ X)[:, 0]
        yield part, rows, (solution * target).sum(axis=1), deficient | empty


def _tricube(squared: Floats, radii: Floats, weights: Floats) -> tuple[Floats, Booleans]:
    """Tricube weights, and which neighbourhoods were empty, so that the nearest points stand in."""
    ratio = np.sqrt(squared) / np.where(radii > 0, radii, np.inf)[:, None]
    base = np.maximum(1 - ratio * ratio * ratio, 0) * (weights > 0)
    largest = base.max(axis=1, keepdims=True)
    # A point that ties with the farthest, but for rounding, must not count towards the rank.
    base *= base > 1e-5 * largest
    empty = (radii == 0) | (largest[:, 0] < 1e-9)
    usable = np.where(weights > 0, squared[empty], np.inf)
    base[empty] = usable <= usable.min(axis=1, keepdims=True) * (1 + 1e-9)
    return base * base * base, empty


class RowFits:
    """G by its rows, which are kept if they are few and otherwise made again for each use."""

    def __init__(self, hoods: Neighbourhoods, weights: Floats, at: Floats, radii: Floats) -> None:
        self._problem = hoods, weights, at, radii
        keep = len(at) * len(weights) <= FEW_POINTS**2
        self.matrix = np.empty((len(at), len(weights))) if keep else None
        self.own, self.deficient = np.empty(len(at)), False
        for part, rows, own, deficient in explicit_rows(*self._problem):
            self.own[part] = own
            self.deficient |= bool(deficient.any())
            if self.matrix is not None:
                self.matrix[part] = rows

    def apply(self, totals: Floats) -> Floats:
        return np.concatenate([rows @ totals for _, rows in self._blocks()])

    def apply_transposed(self, values: Floats) -> Floats:
        return np.asarray(sum(rows.T @ values[part] for part, rows in self._blocks()))

    def variance(self, variances: Floats) -> Floats:
        return np.concatenate([rows**2 @ variances for _, rows in self._blocks()])

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        if self.matrix is not None:
            return iter([(slice(None), self.matrix)])
        return ((part, rows) for part, rows, _, _ in explicit_rows(*self._problem))


class MomentFits:
    """G as the tricube weight times a polynomial for each place, applied by compiled sums.

    The few places where rounding could spoil the sums get explicit rows instead.
    """

    def __init__(self, hoods: Neighbourhoods, weights: Floats, at: Floats, radii: Floats) -> None:
        self._columns = np.ascontiguousarray(hoods.points.locations.T)
        self._degree = hoods.degree
        self._summed = radii > 0
        self._at, self._radii = at[self._summed], radii[self._summed]
        grams = self._grams(weights, power=3)
        factors, deficient = polynomials.inverse_factors(grams)
        constant = np.zeros(grams.shape[:2])
        constant[:, 0] = 1
        solution = polynomials.solve(factors, constant)
        unsolved = np.abs(np.einsum("kij,kj->ki", grams, solution) - constant).max(axis=1)
        # Running sums carry the rounding error of points that have left the neighbourhood.
        noise = 1e-13 * weights.sum() if at.shape[1] == 1 else 1e-16 * grams[:, 0, 0]
        rounding = noise * np.abs(solution).sum(axis=1) ** 2
        sound = (unsolved < 1e-8) & (rounding < _MAX_ROUNDING * solution[:, 0])

        self._summed[self._summed.copy()] = sound
        self._at, self._radii, self._solution = self._at[sound], self._radii[sound], solution[sound]
        self._rest = RowFits(hoods, weights, at[~self._summed], radii[~self._summed])
        self.own = self._merged(self._solution[:, 0], self._rest.own)
        self.deficient = bool(deficient[sound].any()) or self._rest.deficient

    def apply(self, totals: Floats) -> Floats:
        fits = np.empty((len(self._at), totals.shape[1]))
        for column, values in enumerate(totals.T):
            moments = self._moments(values, self._degree, power=3)
            fits[:, column] = np.einsum("ki,ki->k", self._solution, moments)
        return self._merged(fits, self._rest.apply(totals))

    def apply_transposed(self, values: Floats) -> Floats:
        columns, at, radii = self._columns, self._at, self._radii
        recipe = polynomials.recipe(len(columns), self._degree)
        spread = np.zeros((values.shape[1], columns.shape[1]))
        for column, out in zip(values[self._summed].T, spread, strict=True):
            scaled = np.ascontiguousarray(self._solution * column[:, None])
            if len(columns) == 1:
                loops.sliding_spread.compiled(columns[0], scaled, at.ravel(), radii, out)
            else:
                loops.scattered_spread.compiled(columns, scaled, at, radii, recipe, out)
        return spread.T + self._rest.apply_transposed(values[~self._summed])

    def variance(self, variances: Floats) -> Floats:
        grams = self._grams(variances, power=6)
        summed = np.einsum("ki,kij,kj->k", self._solution, grams, self._solution)
        return self._merged(summed, self._rest.variance(variances))

    def _merged(self, summed: Floats, rest: Floats) -> Floats:
        merged = np.empty((len(self._summed), *summed.shape[1:]))
        merged[self._summed], merged[~self._summed] = summed, rest
        return merged

    def _grams(self, values: Floats, *, power: int) -> Floats:
        moments = self._moments(values, 2 * self._degree, power=power)
        return moments[:, polynomials.products(len(self._columns), self._degree)]

    def _moments(self, values: Floats, degree: int, *, power: int) -> Floats:
        columns, at, radii = self._columns, self._at, self._radii
        recipe, values = polynomials.recipe(len(columns), degree), np.ascontiguousarray(values)
        moments = np.zeros((len(at), len(recipe) + 1))
        if len(columns) == 1:
            loops.sliding_moments.compiled(columns[0], values, at.ravel(), radii, power, moments)
        else:
            loops.scattered_moments.compiled(columns, values, at, radii, power, recipe, moments)
        return moments
