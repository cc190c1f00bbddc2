"""The inverse of the information plus the penalty, by way of a root.

Eliminating the groups first leaves an inverse that is block-diagonal plus low rank, at a cost that
is linear in their number (Bates and others 2015, J. Stat. Softw. 67).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from splinefit.arrays import Booleans, Floats
from splinefit.linalg.block_diagonal import BlockDiagonal
from splinefit.linalg.bordered import Bordered
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import Dense, LowRank, Symmetric
from splinefit.linalg.products import row_dots


@dataclass(frozen=True, eq=False)
class Root:
    """Of the matrix ``shared @ shared.T``, plus ``groups @ groups.T`` in its last rows."""

    shared: Floats
    groups: GroupBlocks

    @property
    def _first_grouped(self) -> int:
        return len(self.shared) - self.groups.size

    @cached_property
    def square(self) -> Symmetric:
        if not self.groups.size:
            return Dense(self.shared @ self.shared.T)
        return LowRank(self.groups @ self.groups.T, self.shared, self.shared)

    def square_times(self, values: Floats) -> Floats:
        product = self.shared @ (self.shared.T @ values)
        if self.groups.size:
            own = slice(self._first_grouped, None)
            product[own] += self.groups.times(self.groups.T.times(values[own]))
        return product

    def square_diagonal(self) -> Floats:
        diagonal = row_dots(self.shared, self.shared)
        diagonal[self._first_grouped :] += (self.groups @ self.groups.T).diagonal()
        return diagonal

    def transformed(self, T: BlockDiagonal) -> "Root":
        """``T @ self``."""
        return Root(T @ self.shared, GroupBlocks(T.on_groups(self.groups)) @ self.groups)


@dataclass(frozen=True, eq=False)
class Factorization:
    """Of a positive definite matrix. `root` is that of its inverse."""

    root: Root
    log_determinant: float

    @classmethod
    def of(cls, matrix: Bordered, active: Booleans) -> "Factorization":
        """Of the `active` rows and columns, which include all the groups'. The rest give zeros.

        Raises LinAlgError unless they are positive definite.
        """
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
