"""A small square matrix for each of many groups."""

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.records import record


@record
class GroupBlocks:
    """``values[a, b, g]`` joins coefficients a and b of group g.

    The groups come last, so that NumPy's loops are long. Its own batched routines would loop over
    the groups, which is a hundred times slower for blocks this small.
    """

    values: Floats

    @classmethod
    def none(cls) -> "GroupBlocks":
        return cls(np.empty((1, 1, 0)))

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def n_groups(self) -> int:
        return self.values.shape[2]

    @property
    def size(self) -> int:
        return self.width * self.n_groups

    @property
    def T(self) -> "GroupBlocks":  # noqa: N802
        return GroupBlocks(self.values.transpose(1, 0, 2))

    def __add__(self, other: "GroupBlocks") -> "GroupBlocks":
        return GroupBlocks(self.values + other.values)

    def __sub__(self, other: "GroupBlocks") -> "GroupBlocks":
        return GroupBlocks(self.values - other.values)

    def __matmul__(self, other: "GroupBlocks") -> "GroupBlocks":
        return GroupBlocks(np.einsum("abg,bcg->acg", self.values, other.values))

    def times(self, values: Floats) -> Floats:
        """The product with a vector or a matrix that has a row a coefficient."""
        by_group = values.reshape(self.width, self.n_groups, *values.shape[1:])
        return np.einsum("abg,bg...->ag...", self.values, by_group).reshape(values.shape)

    def left_times(self, rows: sparse.csr_array) -> sparse.csr_array:
        """``rows @ self``, in a time that does not depend on the number of groups."""
        effects, groups = np.divmod(rows.indices, self.n_groups)
        values = rows.data[:, None] * self.values[effects, :, groups]
        columns = groups[:, None] + self.n_groups * np.arange(self.width)
        entries = values.ravel(), columns.ravel(), rows.indptr * self.width
        product = sparse.csr_array(entries, rows.shape)
        product.sum_duplicates()
        return product

    def part(self, rows: slice | Integers, columns: slice | Integers) -> "GroupBlocks":
        return GroupBlocks(self.values[rows][:, columns])

    def complement(self, kept: slice) -> "GroupBlocks":
        """What is left of the `kept` rows and columns when the others are eliminated."""
        others = np.delete(np.arange(self.width), kept)
        standard = self.part(others, others).inverse_root().T @ self.part(others, kept)
        return self.part(kept, kept) - standard.T @ standard

    def of_product(self, left: Floats, right: Floats) -> "GroupBlocks":
        """The entries of ``left @ right.T`` that blocks like these have."""
        shape = self.width, self.n_groups, left.shape[1]
        return GroupBlocks(np.einsum("agr,bgr->abg", left.reshape(shape), right.reshape(shape)))

    def diagonal(self) -> Floats:
        return np.einsum("aag->ag", self.values).ravel()

    def trace(self) -> float:
        return float(np.einsum("aag->", self.values))

    def inverse_root(self) -> "GroupBlocks":
        """Upper triangular R, with ``R @ R.T`` the inverse, by Gram-Schmidt in the blocks' metric.

        Raises LinAlgError unless every block is positive definite.
        """
        root = np.zeros_like(self.values)
        for j in range(self.width):
            earlier = root[:j, :j]
            along = np.einsum("abg,ag->bg", earlier, self.values[:j, j])
            square = self.values[j, j] - np.einsum("bg,bg->g", along, along)
            if not (square > 0).all():
                raise np.linalg.LinAlgError
            root[j, j] = 1 / np.sqrt(square)
            root[:j, j] = np.einsum("abg,bg->ag", earlier, along) * -root[j, j]
        return GroupBlocks(root)

    def solve_upper(self, values: Floats) -> Floats:
        """The inverse of `times`, for upper triangular blocks."""
        left = values.reshape(self.width, self.n_groups, -1).copy()
        for j in reversed(range(self.width)):
            left[j] /= self.values[j, j, :, None]
            left[:j] -= self.values[:j, j, :, None] * left[j]
        return left.reshape(values.shape)

    def as_sparse(self, start: int = 0) -> sparse.csr_array:
        """After `start` rows and columns of zeros."""
        places = start + np.arange(self.size).reshape(self.width, self.n_groups)
        rows, columns = np.broadcast_arrays(places[:, None], places)
        entries = self.values.ravel(), (rows.ravel(), columns.ravel())
        return sparse.csr_array(entries, (start + self.size,) * 2)

    def dense(self) -> Floats:
        spread = np.einsum("abg,gh->agbh", self.values, np.eye(self.n_groups))
        return spread.reshape(self.size, self.size)
