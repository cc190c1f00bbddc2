"""The parts of which every term is a product: numbers, categories and curves.

All arrays here have a row a function and a column an observation, which keeps NumPy's loops long.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Basis
from splinefit.data.columns import Table
from splinefit.data.levels import level_text
from splinefit.linalg import sums_by
from splinefit.records import record
from splinefit.terms.compiled.pieces import Pieces
from splinefit.terms.variables import Variable

LARGE_CELLS = 2_000_000
"""A model matrix with more entries is never held whole, and its splines stay sparse."""


def is_large(n_rows: int, n_columns: int) -> bool:
    return n_rows * max(n_columns, 40) > LARGE_CELLS


class Local(NamedTuple):
    """For each observation, which local functions are not zero, and their values."""

    positions: Integers
    values: Floats

    def spread(self, n_local: int) -> Floats:
        """All `n_local` functions, zeros included."""
        if len(self.values) == n_local:
            return self.values
        full = np.zeros((n_local, self.values.shape[1]))
        full[self.positions, np.arange(self.values.shape[1])] = self.values
        return full

    def sums(self, n_local: int) -> Floats:
        """Of each local function over the observations."""
        if len(self.values) == n_local:
            return self.values.sum(axis=1)
        return sums_by(self.positions.ravel(), self.values.ravel(), n_local)


@record
class Part(ABC):
    """Functions of some variables. They are combinations of local functions, which are sparse.

    `large` tells a part that the whole job repays laying it out for many rows.
    """

    variables: tuple[Variable, ...]

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def columns(self, frame: Table, *, large: bool = False) -> Floats: ...

    @property
    def leaves(self) -> tuple["Part", ...]:
        """Itself, or else the parts that it is made of."""
        return (self,)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """What follows the factor's label in the name of each column."""
        return tuple(f"[{i + 1}]" for i in range(self.size)) if self.size > 1 else ("",)

    @property
    def n_local(self) -> int:
        return self.size

    @property
    def width(self) -> int:
        """The most local functions that are not zero at one observation."""
        return self.size

    def combine(self, local: Floats) -> Floats:
        """Turn a row a local function into a row a column."""
        return local

    def local_coefficients(self, coefficients: Floats) -> Floats:
        """The transpose of `combine`: coefficients for the local functions."""
        return coefficients

    def local(self, frame: Table, *, large: bool = False) -> Local:
        values = self.columns(frame, large=large)
        positions = np.arange(self.size, dtype=np.uint32)[:, None]
        return Local(np.broadcast_to(positions, values.shape), values)

    def write_runs(self, frame: Table, out: Floats) -> Integers:
        """In a large job: put `local`'s values in `out` by fours, and give their start."""
        positions, values = self.local(frame, large=True)
        out[-1] = 0
        for j, own in enumerate(values):
            out[j // 4, :, j % 4] = own
        return positions[0]


@record
class Linear(Part):
    """Numeric variables as they are."""

    @property
    def description(self) -> str:
        return "linear"

    @property
    def size(self) -> int:
        return len(self.variables)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return np.array([variable.values(frame) for variable in self.variables])


@record
class Indicators(Part):
    """One column for each of the `chosen` levels. A group's new level has zeros in all."""

    chosen: Integers

    @property
    def description(self) -> str:
        return "factor"

    @property
    def size(self) -> int:
        return len(self.chosen)

    @property
    def suffixes(self) -> tuple[str, ...]:
        levels = self.variables[0].levels or ()
        return tuple(f"[{level_text(levels[code])}]" for code in self.chosen)

    @property
    def width(self) -> int:
        return 1

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return (self.chosen[:, None] == self.variables[0].codes(frame)).astype(float)

    def local(self, frame: Table, *, large: bool = False) -> Local:
        positions = self._positions[self.variables[0].codes(frame)][None, :]
        return Local(np.maximum(positions, 0).astype(np.uint32), (positions >= 0).astype(float))

    def rows(self, frame: Table) -> Integers:
        """Those that have one of its levels."""
        return np.flatnonzero((self.chosen[:, None] == self.variables[0].codes(frame)).any(axis=0))

    @cached_property
    def _positions(self) -> Integers:
        positions = np.full(len(self.variables[0].levels or ()) + 1, -1)
        positions[self.chosen] = np.arange(self.size)
        return positions


@record
class Cells(Part):
    """One column for each `chosen` combination of some groups' levels. Others have zeros in all."""

    chosen: Integers
    """Their `numbers`, in order."""

    @property
    def description(self) -> str:
        return "factor"

    @property
    def size(self) -> int:
        return len(self.chosen)

    @property
    def codes(self) -> tuple[Integers, ...]:
        """Of the chosen combinations, in each variable."""
        return np.unravel_index(self.chosen, self._shape)

    @property
    def suffixes(self) -> tuple[str, ...]:
        levels = (
            [level_text((variable.levels or ())[code]) for code in codes]
            for variable, codes in zip(self.variables, self.codes, strict=True)
        )
        return tuple(f"[{':'.join(cell)}]" for cell in zip(*levels, strict=True))

    @property
    def width(self) -> int:
        return 1

    def numbers(self, frame: Table) -> Integers:
        return np.ravel_multi_index([v.codes(frame) for v in self.variables], self._shape)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return (self.chosen[:, None] == self.numbers(frame)).astype(float)

    def local(self, frame: Table, *, large: bool = False) -> Local:
        numbers = self.numbers(frame)[None, :]
        positions = np.minimum(np.searchsorted(self.chosen, numbers), self.size - 1)
        return Local(positions.astype(np.uint32), (self.chosen[positions] == numbers).astype(float))

    @property
    def _shape(self) -> tuple[int, ...]:
        """With room for a new level."""
        return tuple(len(variable.levels or ()) + 1 for variable in self.variables)


@record
class Contrasts(Part):
    """A category coded by a matrix with a row a level."""

    coding: Floats
    names: tuple[str, ...]

    @property
    def description(self) -> str:
        return "factor"

    @property
    def size(self) -> int:
        return self.coding.shape[1]

    @property
    def suffixes(self) -> tuple[str, ...]:
        return tuple(f"[{name}]" for name in self.names)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return self.coding.T[:, self.variables[0].codes(frame)]


@record
class Curve(Part):
    """A basis evaluated at one or more numeric variables."""

    basis: Basis

    @property
    def description(self) -> str:
        return self.basis.description

    @property
    def size(self) -> int:
        return self.basis.size

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        values = [variable.values(frame) for variable in self.variables]
        return self.basis.evaluate(values[0] if len(values) == 1 else np.column_stack(values)).T


@record
class Spline(Curve):
    """A curve of one variable that is a polynomial between its breaks."""

    basis: PiecewiseBasis

    @property
    def n_local(self) -> int:
        return len(self.basis.combinations)

    @property
    def width(self) -> int:
        return self.basis.polynomials.shape[2]

    def combine(self, local: Floats) -> Floats:
        return self.basis.combinations.T @ local

    def local_coefficients(self, coefficients: Floats) -> Floats:
        return self.basis.combinations @ coefficients

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        if not large and self.width == self.n_local:
            return self.combine(self.basis.local(self.variables[0].values(frame))[1].T)
        return self.combine(self.local(frame, large=large).spread(self.n_local))

    def local(self, frame: Table, *, large: bool = False) -> Local:
        if large:
            values: Floats = np.empty((self.width, frame.n_rows))
            first = self._first.take(self.pieces.evaluate(self.variables[0].values(frame), values))
        else:
            first, by_row = self.basis.local(self.variables[0].values(frame))
            values = by_row.T
        steps = np.arange(self.width, dtype=np.uint32)[:, None]
        if self.width == self.n_local:
            return Local(np.broadcast_to(steps, values.shape), values)
        return Local(first.astype(np.uint32) + steps, values)

    def write_runs(self, frame: Table, out: Floats) -> Integers:
        intervals = self.pieces.evaluate_runs(self.variables[0].values(frame), out)
        return self._first.take(intervals, mode="clip")

    @cached_property
    def _first(self) -> Integers:
        return self.basis.first.astype(np.uint32)

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces.of(self.basis)


@record
class Signal(Part):
    """A run of columns that sample one curve, each weighted by a basis at its position."""

    basis: Basis

    @property
    def description(self) -> str:
        return f"signal, {self.basis.description}"

    @property
    def size(self) -> int:
        return self.basis.size

    @cached_property
    def filters(self) -> Floats:
        """The basis at positions 1, 2, ..., a row a position."""
        return self.basis.evaluate(np.arange(1.0, len(self.variables) + 1))

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return self.filters.T @ np.array([variable.values(frame) for variable in self.variables])


@record
class Joined(Part):
    """Several products side by side, such as the ``1 + x`` of ``(1 + x | g)``."""

    products: tuple[tuple[Part, ...], ...]
    names: tuple[str, ...]
    """Of the columns."""

    @property
    def description(self) -> str:
        return "columns"

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def leaves(self) -> tuple[Part, ...]:
        return tuple(part for product in self.products for part in product)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return np.concatenate([product_columns(own, frame, large=large) for own in self.products])


def curve(variables: Sequence[Variable], basis: Basis) -> Curve:
    if isinstance(basis, PiecewiseBasis):
        return Spline(tuple(variables), basis)
    return Curve(tuple(variables), basis)


# In each product below the first part varies fastest, as in R's interactions.


def product_columns(parts: Sequence[Part], frame: Table, *, large: bool = False) -> Floats:
    if not parts:
        return np.ones((1, frame.n_rows))
    columns = (part.columns(frame, large=large) for part in parts)
    return reduce(lambda fast, slow: _flatten(slow[:, None] * fast), columns)


def product_local(parts: Sequence[Part], frame: Table, *, large: bool = False) -> Local:
    product, n_local = parts[0].local(frame, large=large), parts[0].n_local
    for part in parts[1:]:
        slow = part.local(frame, large=large)
        positions = slow.positions[:, None] * np.uint32(n_local) + product.positions
        product = Local(_flatten(positions), _flatten(slow.values[:, None] * product.values))
        n_local *= part.n_local
    return product


def product_combine(parts: Sequence[Part], local: Floats) -> Floats:
    """`Part.combine` for a product, one part at a time."""
    n_vectors = local.shape[1]
    for part in reversed(parts):
        local = part.combine(local.reshape(part.n_local, -1)).T
    return local.reshape(n_vectors, -1).T


def product_local_coefficients(parts: Sequence[Part], coefficients: Floats) -> Floats:
    """`Part.local_coefficients` for a product, of one vector."""
    for part in reversed(parts):
        coefficients = part.local_coefficients(coefficients.reshape(part.size, -1)).T
    return coefficients.ravel()


def product_matrix(matrices: Sequence[Floats]) -> Floats:
    """The Kronecker product that matches `product_columns`."""
    return reduce(lambda fast, slow: np.kron(slow, fast), matrices)


def _flatten(products: np.ndarray) -> np.ndarray:
    return products.reshape(products.shape[0] * products.shape[1], products.shape[2])
