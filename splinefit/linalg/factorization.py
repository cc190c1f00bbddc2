"""The inverse of the information plus the penalty, by way of a root.

Eliminating the groups first leaves an inverse that is block-diagonal plus low rank, at a cost that
is linear in their number (Bates and others 2015, J. Stat. Softw. 67).
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.linalg.bordered import Bordered
from splinefit.linalg.crossed import CrossedBordered
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import Symmetric
from splinefit.linalg.roots import LevelsRoot, Root, SparseRoot
from splinefit.linalg.split import Split
from splinefit.records import record


@record
class Factorization:
    """Of a positive definite matrix. `root` is that of its inverse."""

    root: Root
    log_determinant: float

    @classmethod
    def of(cls, matrix: Bordered, active: Booleans) -> "Factorization":
        """Of the `active` rows and columns, which include all the groups'. The rest give zeros.

        Raises LinAlgError unless they are positive definite.
        """
        if isinstance(matrix, CrossedBordered):
            if matrix.is_worth_keeping_sparse:
                return cls(*_sparse_root(matrix, active))
            matrix = matrix.filled_in()
        if matrix.levels is not None:
            return cls(*_levels_root(matrix, matrix.levels, active))
        if not len(matrix.border):
            root, log_determinant = _inverse_root(matrix.corner, active)
            return cls(Root(root, matrix.groups), log_determinant)
        groups = matrix.groups.inverse_root()
        standard = groups.T.times(matrix.border)
        schur = matrix.corner - standard.T @ standard
        root, log_determinant = _inverse_root(schur, active[: len(schur)])
        shared = np.concatenate([root, groups.times(standard @ -root)])
        log_determinant -= 2 * float(np.log(groups.diagonal()).sum())
        return cls(Root(shared, groups), log_determinant)

    @property
    def inverse(self) -> Symmetric:
        return self.root.square

    def solve(self, values: Floats) -> Floats:
        return self.root.square_times(values)

    def inverse_columns(self, at: slice | Integers) -> Floats:
        if not self.root.groups.size:
            return self.inverse.dense()[at].T
        places = np.arange(len(self.root.columns))
        return self.solve((places[:, None] == places[at]).astype(float))


def _levels_root(matrix: Bordered, levels: Integers, active: Booleans) -> tuple[LevelsRoot, float]:
    """The levels are eliminated as groups are. An inactive row there is set to the identity's."""
    (order, own), is_kept = matrix.levels_last, active[levels]
    identity = np.eye(len(levels))[:, :, None]
    blocks = GroupBlocks(np.where(is_kept[:, None] & is_kept, own.groups.values, identity))
    border = own.border * is_kept.reshape(-1, 1)
    found = Factorization.of(Bordered(own.corner, border, blocks), active[order])
    full = np.empty_like(found.root.columns)
    full[order] = found.root.columns
    kept = GroupBlocks(found.root.groups.values * is_kept)
    return LevelsRoot.of(full, levels, kept, is_kept.ravel()), found.log_determinant


def _sparse_root(matrix: CrossedBordered, active: Booleans) -> tuple[SparseRoot, float]:
    (size, n_dense), columns = matrix.corner.shape, matrix.columns
    groups = matrix.groups.inverse_root()
    standard = columns[size:].after(groups.T.as_sparse())
    schur = np.zeros((size, size))
    schur[:, :n_dense] = matrix.corner - standard.transpose_times(standard.dense)
    schur[:n_dense] = schur[:, :n_dense].T.copy()
    crossed = (matrix.crossed[n_dense:size] - standard.rest.T @ standard.rest).tocoo()
    schur[n_dense + crossed.row, n_dense + crossed.col] = crossed.data
    triangle, log_determinant = _invert_in_place(schur, np.flatnonzero(~active[:size]))
    below = -standard.after(groups.as_sparse())
    above = sparse.csr_array(sparse.eye(size, size - n_dense, -n_dense))
    coupling = Split(
        np.concatenate([np.eye(size, n_dense), below.dense]),
        sparse.vstack([above, below.rest], format="csr"),
    )
    root = SparseRoot(np.empty((len(columns), 0)), groups, coupling, triangle, matrix.crossed)
    return root, log_determinant - 2 * float(np.log(groups.diagonal()).sum())


def _invert_in_place(matrix: Floats, inactive: Integers) -> tuple[Floats, float]:
    """As `_inverse_root`, but R is square, with zeros in the `inactive` columns."""
    matrix[inactive] = matrix[:, inactive] = 0
    matrix[inactive, inactive] = 1
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed or not np.isfinite(lower.diagonal()).all():
        raise np.linalg.LinAlgError
    log_determinant = 2 * float(np.log(lower.diagonal()).sum())
    root = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T
    root[inactive, inactive] = 0
    return root, log_determinant


def _inverse_root(matrix: Floats, active: Booleans) -> tuple[Floats, float]:
    """R with ``R @ R.T`` the inverse of the active part, and that part's log-determinant."""
    kept = np.flatnonzero(active)
    root = np.zeros((len(active), len(kept)))
    if not len(kept):
        return root, 0.0
    upper, failed = lapack.dpotrf(matrix.take(kept, 0).take(kept, 1))
    if failed or not np.isfinite(upper.diagonal()).all():
        raise np.linalg.LinAlgError
    root[kept] = lapack.dtrtri(upper)[0]
    return root, 2 * float(np.log(upper.diagonal()).sum())
