"""Which coefficients the data can tell apart. As in R, the later of two aliases goes.

Cross-products square the condition number, so the parametric columns, which may be raw powers of
large numbers, are first made orthonormal by a QR factorisation.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.data.chunks import chunk_rows, total
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.layout import stacked_columns
from splinefit.designs.response import weights_of
from splinefit.linalg import Arrow

# A column is aliased if so little of it is left after the earlier ones are taken out:
_OF_ITS_SPREAD = 1e-7  # R's tolerance, though R compares with the length, which a shift inflates
_OF_ITS_LENGTH = 1e-12  # below this, what is left is rounding
_OF_ITS_SQUARE = 1e-10  # for a smooth's columns, which are known only by their cross-products


@dataclass(frozen=True, eq=False)
class Whitening:
    """``parametric columns @ matrix`` are orthonormal, but for zeros where one is not `active`."""

    matrix: Floats
    active: Booleans
    constant: Floats
    """The whitened coefficients that come nearest to a column of ones."""


def whiten(design: Design, frames: Source[Table], *, large: bool) -> Whitening:
    size = design.n_parametric

    def triangle(frame: Table) -> Floats:
        columns = stacked_columns(design.parametric, frame, large=large)
        with_ones = np.vstack([columns, np.ones(frame.n_rows)]) * np.sqrt(weights_of(frame))
        return _triangle(with_ones.T)

    rows = max(chunk_rows(size), 2 * size)
    R = total(frames, triangle, rows=rows, merge=lambda a, b: _triangle(np.vstack([a, b])))
    columns, ones = R[:, :size], R[:, size]
    lengths = np.linalg.norm(columns, axis=0)
    spreads = np.linalg.norm(columns - np.outer(ones, ones @ columns) / (ones @ ones), axis=0)
    active = _independent(columns, np.maximum(_OF_ITS_SPREAD * spreads, _OF_ITS_LENGTH * lengths))
    kept = np.flatnonzero(active)
    R = _triangle(np.column_stack([columns[:, kept], ones]))
    matrix, constant = np.zeros((size, size)), np.zeros(size)
    matrix[np.ix_(kept, kept)] = linalg.solve_triangular(R[:-1, :-1], np.eye(len(kept)))
    constant[kept] = R[:-1, -1]
    return Whitening(matrix, active, constant)


def _triangle(matrix: Floats) -> Floats:
    """The square R of a QR factorisation."""
    size = matrix.shape[1]
    R = np.zeros((size, size))
    if len(matrix):
        R[: len(matrix)] = np.triu(linalg.lapack.dgeqrf(matrix, lwork=64 * size)[0][:size])
    return R


def _independent(R: Floats, least: Floats) -> Booleans:
    """Whether more than `least` is left of each column, after those kept before it."""
    active = np.abs(R.diagonal()) > least
    if active.all():
        return active
    found = int(np.argmin(active))
    basis = np.eye(len(R))
    for j in range(found, R.shape[1]):
        left = R[:, j]
        for _ in range(2):  # twice is enough to make Gram-Schmidt exact
            left = left - (basis[:found] @ left) @ basis[:found]
        active[j] = np.linalg.norm(left) > least[j]
        if active[j]:
            basis[found] = left / np.linalg.norm(left)
            found += 1
    return active


def active_columns(design: Design, parametric: Booleans, information: Arrow) -> Booleans:
    """Extend `parametric` to all the columns. Only unpenalized ones can be aliased.

    Smooths of fewer variables go first, so that a main effect keeps what an interaction repeats.
    """
    active = np.concatenate([parametric, np.ones(design.size - len(parametric), dtype=bool)])
    smooths = [block for block in design.blocks if block.kind == "smooth"]
    order = np.flatnonzero(parametric).tolist()
    n_settled = len(order)
    for block in sorted(smooths, key=lambda block: len(block.variables)):
        order += (design.slices[block.label].start + np.flatnonzero(~block.is_penalized)).tolist()
    cross = information.corner[np.ix_(order, order)]
    squares = cross.diagonal()[n_settled:]
    settled, mixed = cross[:n_settled, :n_settled], cross[:n_settled, n_settled:]
    left = cross[n_settled:, n_settled:]
    if mixed.size:
        left = left - mixed.T @ np.linalg.solve(settled, mixed)
    for column, square in zip(order[n_settled:], squares, strict=True):
        pivot, rest, left = left[0, 0], left[0, 1:], left[1:, 1:]
        active[column] = pivot > _OF_ITS_SQUARE * square
        if active[column]:
            left = left - np.outer(rest, rest / pivot)
    return active
