"""Symmetric matrices in the shape of a model's cross-products."""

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

    @classmethod
    def of(cls, matrix: Floats) -> "Bordered":
        return cls(matrix, np.empty((0, len(matrix))), _NO_GROUPS)

    def __add__(self, other: "Bordered") -> "Bordered":
        return Bordered(
            self.corner + other.corner, self.border + other.border, self.groups + other.groups
        )

    def scaled(self, factor: float) -> "Bordered":
        groups = GroupBlocks(factor * self.groups.values)
        return Bordered(factor * self.corner, factor * self.border, groups)

    def __matmul__(self, values: Floats) -> Floats:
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
            return Bordered(corner, self.border, self.groups)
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
