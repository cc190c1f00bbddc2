"""Matrices whose first few columns are dense, and whose many others are sparse."""

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING, Kernel
from splinefit.records import record

_BLAS_SPEED = 12
"""About how many dense multiplications take the time of a sparse one."""
_CELLS_AT_A_TIME = 2_000_000
_FEW_A_ROW = 4
"""With so few entries, a product reads too little of a matrix to gain from the cache."""

_Compressed = tuple[Integers, Integers, Floats]


@record
class Split:
    """The matrix ``[dense, rest]``."""

    dense: Floats
    rest: sparse.csr_array

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def n_dense(self) -> int:
        return self.dense.shape[1]

    def __getitem__(self, rows: slice | Integers) -> "Split":
        return Split(self.dense[rows], self.rest[rows])

    def __neg__(self) -> "Split":
        return Split(-self.dense, -self.rest)

    def __matmul__(self, values: Floats) -> Floats:
        product = self.dense @ values[: self.n_dense]
        if self.rest.nnz:
            product += self.rest @ values[self.n_dense :]
        return product

    def transpose_times(self, values: Floats) -> Floats:
        return np.concatenate([self.dense.T @ values, self.rest.T @ values])

    def after(self, left: sparse.csr_array) -> "Split":
        """``left @ self``."""
        return Split(left @ self.dense, left @ self.rest)

    def whole(self) -> Floats:
        return np.hstack([self.dense, self.rest.toarray()])

    def cross_times(self, other: "Split", matrix: Floats) -> Floats:
        """``self.T @ other @ matrix``, without its last rows if they are bound to be zero."""
        top = other.transpose_times(self.dense).T @ matrix
        if not self.rest.nnz:
            return top
        used = self.rest[:, : self.rest.indices.max() + 1].T.tocsr()
        product = np.empty((len(top) + used.shape[0], matrix.shape[1]))
        product[: len(top)], bottom = top, product[len(top) :]
        np.matmul(used @ other.dense, matrix[: other.n_dense], out=bottom)
        _add_product(bottom, used, other.rest, matrix[other.n_dense :])
        return product


def _add_product(
    total: Floats, left: sparse.csr_array, right: sparse.csr_array, matrix: Floats
) -> None:
    """Add ``left @ right @ matrix``, by whichever route takes the fewest multiplications."""
    joined, apart = left @ right, left.nnz + right.nnz + right.shape[0]
    if np.prod(joined.shape) < _BLAS_SPEED * min(joined.nnz, apart):
        total += joined.toarray() @ matrix
        return
    if joined.nnz <= _FEW_A_ROW * joined.shape[0]:
        total += joined @ matrix
        return
    width = int(np.clip(_CELLS_AT_A_TIME // right.shape[0], 1, 64))  # few enough to stay in cache
    for start in range(0, matrix.shape[1], width):
        own = np.ascontiguousarray(matrix[:, start : start + width])
        total[:, start : start + width] += (
            joined @ own if joined.nnz < apart else left @ (right @ own)
        )


def sparse_forms(
    left: sparse.csr_array, matrix: Floats, right: sparse.csr_array, i: Integers, j: Integers
) -> Floats:
    """The entries ``[i, j]`` of ``left @ matrix @ right.T``, from just the terms that they sum."""
    forms = np.zeros(len(i))
    if LOADING.is_repaid:
        i, j, matrix = np.array(i, np.int64), np.array(j, np.int64), np.ascontiguousarray(matrix)
        _sum_forms.compiled(_arrays(left), matrix, _arrays(right), i, j, forms)
        return forms
    n_terms = np.diff(left.indptr)[i].astype(np.int64) * np.diff(right.indptr)[j]
    ends = np.flatnonzero(np.diff(np.cumsum(n_terms) // _CELLS_AT_A_TIME)) + 1
    for own in np.split(np.arange(len(i)), ends):
        outer = right[j[own]].tocoo()
        inner = left[i[own][outer.row]].tocoo()
        terms = inner.data * matrix[inner.col, outer.col[inner.row]]
        sums = outer.data * np.bincount(inner.row, terms, outer.nnz)
        forms[own] = np.bincount(outer.row, sums, len(own))
    return forms


def _arrays(rows: sparse.csr_array) -> _Compressed:
    """In one set of types, so that the loop is compiled once."""
    return rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data.astype(float)


@Kernel
def _sum_forms(
    left: _Compressed, matrix: Floats, right: _Compressed, i: Integers, j: Integers, forms: Floats
) -> None:
    (left_starts, rows, left_values), (right_starts, columns, right_values) = left, right
    for entry in range(len(forms)):
        for a in range(left_starts[i[entry]], left_starts[i[entry] + 1]):
            row, total = matrix[rows[a]], 0.0
            for b in range(right_starts[j[entry]], right_starts[j[entry] + 1]):
                total += row[columns[b]] * right_values[b]
            forms[entry] += left_values[a] * total
