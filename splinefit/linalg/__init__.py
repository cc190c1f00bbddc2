"""The matrices of a fit, whose structure only this folder knows.

The coefficients of a model with many groups end with q for each of G groups: first one coefficient
of every group, then the next. No row belongs to two groups, so that part of X'WX is block-diagonal,
and no array is ever groups by groups. Most models have no such part, and all of this is then
ordinary dense algebra.
"""

from splinefit.linalg.block_diagonal import BlockDiagonal, Kronecker
from splinefit.linalg.bordered import Bordered
from splinefit.linalg.factorization import Factorization, Root
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import Symmetric
from splinefit.linalg.products import (
    covariance_root,
    row_dots,
    scale_rows,
    stacked_triangle,
    sums_by,
    triangle,
)

__all__ = [
    "BlockDiagonal",
    "Bordered",
    "Factorization",
    "GroupBlocks",
    "Kronecker",
    "Root",
    "Symmetric",
    "covariance_root",
    "row_dots",
    "scale_rows",
    "stacked_triangle",
    "sums_by",
    "triangle",
]
