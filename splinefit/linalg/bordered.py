"""Symmetric matrices in the shape of a model's cross-products."""

from dataclasses import field, replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.linalg.block_diagonal import BlockDiagonal
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.records import record

Positions = slice | Integers

_NO_GROUPS = GroupBlocks.none()


@record
class Bordered:
    """The bordered block-diagonal matrix ``[[corner, border.T], [border, groups]]``."""

    corner: Floats
    border: Floats
    groups: GroupBlocks
    levels: Integers | None = field(default=None, kw_only=True)
    """Positions in the corner, a column for each level of a factor, that no two columns join."""

    @classmethod
    def of(cls, matrix: Floats) -> "Bordered":
        return cls(matrix, np.empty((0, len(matrix))), _NO_GROUPS)

    def split_at(self, levels: Integers | None) -> "Bordered":
        """With these `levels`, unless rows join them, as those of one series may."""
        if levels is None or len(self.border):
            return self
        split, at = replace(self, levels=levels), levels.ravel()
        (_, own), n_filled = split.levels_last, np.count_nonzero(self.corner[at])
        n_allowed = np.count_nonzero(own.border) + np.count_nonzero(own.groups.values)
        return split if n_filled == n_allowed else self

    @cached_property
    def levels_last(self) -> tuple[Integers, "Bordered"]:
        """An order of the coefficients in which the `levels` are groups, and the matrix in it."""
        assert self.levels is not None
        at = self.levels.ravel()
        rest = np.delete(np.arange(len(self.corner)), at)
        columns, blocks = self.corner[rest].T, self.corner[self.levels[:, None], self.levels]
        return np.append(rest, at), Bordered(columns[rest], columns[at], GroupBlocks(blocks))

    def __add__(self, other: "Bordered") -> "Bordered":
        return Bordered(
            self.corner + other.corner, self.border + other.border, self.groups + other.groups
        )

    def scaled(self, factor: float) -> "Bordered":
        groups = GroupBlocks(factor * self.groups.values)
        return Bordered(factor * self.corner, factor * self.border, groups)

    def __matmul__(self, values: Floats) -> Floats:
        if self.levels is not None:
            (order, own), product = self.levels_last, np.empty(values.shape)
            product[order] = own @ values[order]
            return product
        if not len(self.border):
            return self.corner @ values
        top, bottom = values[: len(self.corner)], values[len(self.corner) :]
        return np.concatenate(
            [
                self.corner @ top + self.border.T @ bottom,
                self.border @ top + self.groups.times(bottom),
            ]
        )

    def diagonal(self) -> Floats:
        return np.concatenate([self.corner.diagonal(), self.groups.diagonal()])

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.corner).all())

    def plus(self, other: BlockDiagonal) -> "Bordered":
        size = len(self.corner)
        corner = self.corner.copy()
        corner.flat[:: size + 1] += other.diagonal[:size]
        for block in other.blocks:
            if block.start < size:
                corner[block.at, block.at] += block.dense()
        if not len(self.border):
            return Bordered(corner, self.border, self.groups, levels=self.levels)
        groups = self.groups + GroupBlocks(other.on_groups(self.groups))
        return Bordered(corner, self.border, groups)

    def transformed(self, T: Floats) -> "Bordered":
        """The same quadratic form when the corner's coordinates are ``T @ new``."""
        return Bordered(T.T @ self.corner @ T, self.border @ T, self.groups)

    def entries(self, rows: Positions, columns: Positions | None = None) -> Floats:
        """A dense part, by default a square one. The columns are not those of eliminated groups."""
        columns = rows if columns is None else columns
        return np.concatenate([self.corner[:, columns], self.border[:, columns]])[rows]

    def pick(self, rows: Integers, columns: Integers) -> Floats:
        """The entries ``[rows, columns]``. The rows are all one term's, and so are the columns."""
        size = len(self.corner)
        is_grouped = len(rows) and rows[0] >= size
        return self.border[rows - size, columns] if is_grouped else self.corner[rows, columns]

    def blocks_at(self, at: slice, width: int) -> GroupBlocks:
        """Those of one term that has `width` coefficients for each of its groups."""
        n_groups = (at.stop - at.start) // width
        if at.start < len(self.corner):
            places = np.arange(at.start, at.stop).reshape(width, n_groups)
            return GroupBlocks(np.array([[self.pick(a, b) for b in places] for a in places]))
        return self.groups.part(self.in_block(at), self.in_block(at))

    def in_block(self, at: slice) -> slice:
        """The places, among each group's coefficients, of one eliminated term's."""
        return slice(
            *((end - len(self.corner)) // self.groups.n_groups for end in (at.start, at.stop))
        )
