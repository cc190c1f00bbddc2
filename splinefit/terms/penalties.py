"""The quadratic penalty b'Sb on one term's coefficients, as a function of its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.records import record

REACH = 20.0
"""How far a log smoothing parameter may go past the point where its penalty starts to matter."""

_PLATEAU = 7.0
"""That far past the point where a penalty swamps the data, the fit has all but stopped moving."""


class SearchRange(NamedTuple):
    """Of one parameter, on the scale on which it is searched: its log, or else its arcsinh."""

    start: float
    lower: float
    upper: float
    scan_from: float
    scan_to: float
    """Between these two the fit changes, so the criterion may have a second minimum."""

    @classmethod
    def balancing(cls, information: Floats, roughness: Floats, reach: float) -> "SearchRange":
        """For a precision. It starts where the penalty is as strong as the data."""
        informed = (roughness > 0) & (information > 0)
        ratios = np.log(information[informed] / roughness[informed]) if informed.any() else [0.0]
        low, high = float(np.min(ratios)), float(np.max(ratios))
        return cls(float(np.median(ratios)), low - REACH, high + reach, low, high + _PLATEAU)

    @classmethod
    def covering(cls, ranges: "list[SearchRange]") -> "SearchRange":
        """For a parameter that several terms share."""
        start, lower, upper, scan_from, scan_to = zip(*ranges, strict=True)
        return cls(float(np.median(start)), min(lower), max(upper), min(scan_from), max(scan_to))


class Penalty(ABC):
    REACH = REACH

    @property
    @abstractmethod
    def given(self) -> Floats:
        """Each parameter's value, or NaN if it is to be estimated."""

    @property
    @abstractmethod
    def is_precision(self) -> Booleans:
        """Whether each parameter is positive, and a multiple of 1 / scale."""

    @property
    @abstractmethod
    def is_penalized(self) -> Booleans:
        """Whether it holds each coefficient back."""

    @abstractmethod
    def search_ranges(self, information: Floats) -> list[SearchRange]:
        """From the diagonal of the term's X'WX."""

    @property
    def components(self) -> Floats:
        """The diagonals of the matrices that `fit.lam` multiplies, a row each."""
        return np.empty((0, len(self.is_penalized)))

    @property
    def on_diagonal(self) -> Floats:
        """A row a parameter: what it multiplies on the diagonal, apart from any matrix."""
        return np.zeros((len(self.given), len(self.is_penalized)))

    @property
    def matrices(self) -> list[Floats]:
        """The same, whole."""
        return [np.diag(row) for row in self.components]

    @property
    def given_df(self) -> float | None:
        return None

    @property
    def is_given(self) -> bool:
        """Whether the user fixed some of the smoothing."""
        return bool(self.given_df or np.nan_to_num(self.given).any())


class WeightedSum(Penalty):
    """Fixed matrices, each times one of the `lams`."""

    lams: Floats

    @property
    def given(self) -> Floats:
        return self.lams

    @property
    def is_precision(self) -> Booleans:
        return np.ones(len(self.lams), dtype=bool)

    @cached_property
    def is_penalized(self) -> Booleans:
        return np.any(self.components[self.lams != 0] > 0, axis=0)

    def search_ranges(self, information: Floats) -> list[SearchRange]:
        return [SearchRange.balancing(information, row, self.REACH) for row in self.components]


@record
class DiagonalPenalty(WeightedSum):
    """``S = diag(lams @ roughness)``. Most terms can be rotated so that their penalties are so.

    The log-determinant is then a sum of logs, exact however unequal the lams are.
    """

    roughness: Floats
    lams: Floats
    df: float | None = None
    """That the one lambda must give the term."""

    @classmethod
    def estimated(cls, roughness: Floats, df: float | None = None) -> "DiagonalPenalty":
        return cls(roughness, np.full(len(roughness), np.nan), df)

    @property
    def components(self) -> Floats:
        return self.roughness

    @property
    def on_diagonal(self) -> Floats:
        return self.roughness

    @property
    def given_df(self) -> float | None:
        return self.df


class Expanded(NamedTuple):
    """A function of some parameters, with a leading axis for each order of derivative."""

    value: Floats
    first: Floats
    second: Floats


class MatrixPenalty(Penalty):
    """``S = kron(Q, identity(repeats))``, for any small matrix Q that depends on the parameters.

    That is the same Q for each of a term's groups, or with one repeat a dense penalty. Any
    coefficients that come after those have only what is `on_diagonal`.
    """

    repeats: int

    REACH = 14.0
    """Less than a diagonal penalty's, since a huge one off the axes costs the factors digits."""

    @abstractmethod
    def matrix(self, values: Floats) -> Expanded:
        """Q."""

    @abstractmethod
    def log_determinant(self, values: Floats) -> Expanded:
        """Of Q, on its range."""

    def escapes(
        self, values: Floats, ranges: Sequence[SearchRange], height: Callable[[Floats], float]
    ) -> list[Floats]:
        """Values at which the criterion's `height` may be lower, though it is flat at these."""
        return []


@record
class DensePenalty(WeightedSum, MatrixPenalty):
    """The sum of `lams` times `roughness`, for matrices that no rotation makes diagonal together.

    The sum has full rank on the coefficients that it touches.
    """

    roughness: Floats
    lams: Floats
    repeats = 1

    @property
    def components(self) -> Floats:
        return np.diagonal(self.roughness, axis1=1, axis2=2)

    @property
    def matrices(self) -> list[Floats]:
        return list(self.roughness.copy())

    def matrix(self, values: Floats) -> Expanded:
        second = np.zeros((len(values), *self.roughness.shape))
        return Expanded(np.tensordot(values, self.roughness, 1), self.roughness, second)

    def log_determinant(self, values: Floats) -> Expanded:
        held = self.is_penalized
        sizes = np.sqrt(values @ self.components[:, held])  # so that unequal lams cost no digits
        scaled = self.roughness[:, held][:, :, held] / np.outer(sizes, sizes)
        total = np.tensordot(values, scaled, 1)
        shares = np.linalg.solve(total, scaled)
        return Expanded(
            np.linalg.slogdet(total).logabsdet + 2 * np.log(sizes).sum(),
            np.trace(shares, axis1=1, axis2=2),
            -np.einsum("jab,kba->jk", shares, shares),
        )


@record
class CovariancePenalty(MatrixPenalty):
    """The inverse of a free covariance among each group's `width` coefficients.

    Each coefficient is regressed on those before it (Pourahmadi 1999, Biometrika 86, 677-690). The
    parameters are the residuals' precisions, and then the slopes. Any values give a covariance, and
    a variance of zero or a correlation of one is an infinite precision, as a straight line is.
    """

    width: int
    repeats: int

    _SLOPE = SearchRange(0.0, -8.0, 8.0, -2.5, 2.6)
    _NUDGE = 1e-3
    """A small variance, as a share of that of one group's own estimate."""

    @property
    def given(self) -> Floats:
        return np.full(self.width * (self.width + 1) // 2, np.nan)

    @property
    def is_precision(self) -> Booleans:
        return np.arange(len(self.given)) < self.width

    @property
    def is_penalized(self) -> Booleans:
        return np.ones(self.width * self.repeats, dtype=bool)

    def search_ranges(self, information: Floats) -> list[SearchRange]:
        rows, ones = information.reshape(self.width, self.repeats), np.ones(self.repeats)
        precisions = [SearchRange.balancing(row, ones, self.REACH) for row in rows]
        return precisions + [self._SLOPE] * (len(self.given) - self.width)

    def matrix(self, values: Floats) -> Expanded:
        """Q is the sum over i of ``precisions[i] * outer(T[i], T[i])``, where T b are residuals."""
        q, identity = self.width, np.eye(self.width)
        precisions, (later, earlier) = values[:q], np.tril_indices(q, -1)
        T = identity.copy()
        T[later, earlier] = -values[q:]
        squares = T[:, :, None] * T[:, None, :]
        by_slope = -_symmetric(identity[earlier], T[later])
        first = np.concatenate([squares, precisions[later, None, None] * by_slope])
        second, slopes = np.zeros((len(values), *first.shape)), np.arange(q, len(values))
        second[later, slopes] = second[slopes, later] = by_slope
        in_one_row = (later[:, None] == later) * precisions[later]
        pairs = _symmetric(identity[earlier, None], identity[earlier])
        second[q:, q:] = in_one_row[:, :, None, None] * pairs
        return Expanded(np.tensordot(precisions, squares, 1), first, second)

    def log_determinant(self, values: Floats) -> Expanded:
        first = np.divide(1, values, out=np.zeros_like(values), where=self.is_precision)
        return Expanded(np.log(values[: self.width]).sum(), first, -np.diag(first**2))

    def escapes(
        self, values: Floats, ranges: Sequence[SearchRange], height: Callable[[Floats], float]
    ) -> list[Floats]:
        """Where a residual has no variance, the slopes on it do nothing, and so cannot be searched.

        The criterion's gradient in the covariance itself still shows which variance to add.
        """
        noise, identity = np.exp(-ranges[0].start), np.eye(self.width)
        if (values[: self.width - 1] * noise * self._NUDGE < 1).all():
            return []
        covariance, here = np.linalg.inv(self.matrix(values).value), height(values)

        def plus(size: float, direction: Floats) -> Floats:
            return self._values_of(covariance + size * noise * np.outer(direction, direction))

        rises = np.empty_like(identity)
        for a, b in zip(*np.tril_indices(self.width), strict=True):
            rise = height(plus(self._NUDGE, identity[a] + identity[b])) - here
            rises[a, b] = rises[b, a] = rise
        if not np.isfinite(rises).all():
            return []
        along = rises.diagonal() / 4
        slopes, directions = np.linalg.eigh(rises - along - along[:, None])
        return [plus(size, directions[:, 0]) for size in np.logspace(-3, 0, 7) if slopes[0] < 0]

    def _values_of(self, covariance: Floats) -> Floats:
        L = np.linalg.cholesky(covariance)
        T = np.linalg.inv(L / L.diagonal())
        return np.concatenate([L.diagonal() ** -2, -T[np.tril_indices(self.width, -1)]])


def _symmetric(a: Floats, b: Floats) -> Floats:
    """``outer(a, b) + outer(b, a)``, along the last axis."""
    return a[..., :, None] * b[..., None, :] + b[..., :, None] * a[..., None, :]
