"""The matrices of a fit, whose structure only this folder knows.

The coefficients of a model with many groups end with q for each of G groups: first one coefficient
of every group, then the next. No row belongs to two groups, so that part of X'WX is block-diagonal,
and no array is ever groups by groups. Large random effects of other factors come just before
them, and their columns are sparse. The curves of a ``by=`` factor keep their places, and are put
last only to be multiplied or factorised. Most models have none of this, and it is then ordinary
dense algebra.
"""

from splinefit.linalg.block_diagonal import BlockDiagonal, Kronecker
from splinefit.linalg.bordered import Bordered
from splinefit.linalg.cone import Cone
from splinefit.linalg.crossed import CrossedBordered
from splinefit.linalg.factorization import Factorization
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import Symmetric
from splinefit.linalg.products import (
    covariance_root,
    row_dots,
    scale_rows,
    stacked_triangle,
    sums_by,
    triangle,
    weighted_square,
)
from splinefit.linalg.roots import Root, SparseRoot
from splinefit.linalg.split import sparse_forms

__all__ = [
    "BlockDiagonal",
    "Bordered",
    "Cone",
    "CrossedBordered",
    "Factorization",
    "GroupBlocks",
    "Kronecker",
    "Root",
    "SparseRoot",
    "Symmetric",
    "covariance_root",
    "row_dots",
    "scale_rows",
    "sparse_forms",
    "stacked_triangle",
    "sums_by",
    "triangle",
    "weighted_square",
]
