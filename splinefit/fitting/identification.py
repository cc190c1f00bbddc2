"""Which coefficients the data can tell apart. As in R, the later of two aliases goes.

Cross-products square the condition number, so the parametric columns, which may be raw powers of
large numbers, are first made orthonormal by a QR factorisation.
"""

from functools import partial, reduce

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.data.chunks import chunk_rows, each, split, total
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.layout import stacked_columns
from splinefit.designs.response import Sums, weights_of
from splinefit.linalg import Bordered, stacked_triangle, triangle
from splinefit.records import record
from splinefit.terms.parts import is_large
from splinefit.terms.term import Term

# A column is aliased if so little of it is left after the earlier ones are taken out:
_OF_ITS_SPREAD = 1e-7  # R's tolerance, though R compares with the length, which a shift inflates
_OF_ITS_LENGTH = 1e-12  # below this, what is left is rounding
_OF_ITS_SQUARE = 1e-10  # for a smooth's columns, which are known only by their cross-products

_OF_ITS_PRODUCTS = 1e-9
"""The rounding that is allowed in a sum, with room for rows far beyond the data."""


@record
class Whitening:
    """``parametric columns @ matrix`` are orthonormal, but for zeros where one is not `active`."""

    matrix: Floats
    active: Booleans
    ones: Floats
    """For each linear predictor, the whitened coefficients that come nearest to a constant 1."""
    aliases: Floats
    """For each column that is not active, the combination with the others that is zero."""


def whiten(design: Design, frames: Source[Table], sums: Sums | None = None) -> Whitening:
    """Each linear predictor's parametric columns on their own. Intercepts need only the `sums`."""

    def of_terms(own: tuple[Term, ...]) -> Whitening:
        if sums is None or len(own) != 1 or not own[0].is_intercept:
            return whiten_terms(own, frames)
        length = np.full((1, 1), np.sqrt(sums.weight))
        return Whitening(1 / length, np.ones(1, dtype=bool), length, np.empty((1, 0)))

    terms = [tuple(t for t in own.all_terms if t.is_parametric) for own in design.predictors]
    own = list(frames.ask_each(of_terms, terms))
    if len(own) == 1:
        return own[0]
    return Whitening(
        linalg.block_diag(*(one.matrix for one in own)),
        np.concatenate([one.active for one in own]),
        linalg.block_diag(*(one.ones for one in own)),
        linalg.block_diag(*(one.aliases for one in own)),
    )


def whiten_terms(
    terms: tuple[Term, ...], frames: Source[Table], *, left_out: Booleans | bool = False
) -> Whitening:
    size = sum(term.size for term in terms)

    def of_chunk(frame: Table, large: bool) -> Floats:
        columns = stacked_columns(terms, frame, large=large)
        with_ones = np.vstack([columns, np.ones(frame.n_rows)]) * np.sqrt(weights_of(frame))
        return triangle(with_ones.T)

    def of_part(frame: Table) -> Floats:
        chunks = split(frame, max(chunk_rows(size), 2 * size))
        own = partial(of_chunk, large=is_large(frame.n_rows, size))
        return reduce(stacked_triangle, each(own, chunks))

    R = frames.reduce(of_part, stacked_triangle)
    columns, ones = R[:, :size], R[:, size]
    lengths = np.linalg.norm(columns, axis=0)
    spreads = np.linalg.norm(columns - np.outer(ones, ones @ columns) / (ones @ ones), axis=0)
    least = np.maximum(_OF_ITS_SPREAD * spreads, _OF_ITS_LENGTH * lengths)
    active = _independent(columns, np.where(left_out, np.inf, least))
    kept, rank = np.flatnonzero(active), int(active.sum())
    R = triangle(np.column_stack([columns[:, kept], ones, columns[:, ~active]]))[:rank]
    matrix, constant = np.zeros((size, size)), np.zeros((1, size))
    matrix[np.ix_(kept, kept)] = linalg.solve_triangular(R[:, :rank], np.eye(rank))
    constant[0, kept] = R[:, rank]
    aliases = np.eye(size)[:, ~active] - matrix[:, kept] @ R[:, rank + 1 :]
    return Whitening(matrix, active, constant, aliases)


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


def active_columns(design: Design, parametric: Booleans, information: Bordered) -> Booleans:
    """Extend `parametric` to all the columns. Only unpenalized ones can be aliased.

    Smooths of fewer variables go first, so that a main effect keeps what an interaction repeats.
    """
    active = np.concatenate([parametric, np.ones(design.size - len(parametric), dtype=bool)])
    smooths = [term for term in design.all_terms if not term.is_parametric]
    order = np.flatnonzero(parametric).tolist()
    n_settled = len(order)
    for term in sorted(smooths, key=lambda term: len(term.variables)):
        order += (design.slices[term.label].start + np.flatnonzero(~term.is_penalized)).tolist()
    cross = information.entries(np.array(order, dtype=np.intp))
    squares = cross.diagonal()[n_settled:]
    settled, mixed = cross[:n_settled, :n_settled], cross[:n_settled, n_settled:]
    left = cross[n_settled:, n_settled:]
    if mixed.size:
        left = left - mixed.T @ np.linalg.solve(settled, mixed)
    active[order[n_settled:]] = unaliased(left, squares)
    return active


def unaliased(cross: Floats, squares: Floats) -> Booleans:
    """Whether those kept before it leave each column more than a trace of its `squares`."""
    kept, left = np.zeros(len(squares), dtype=bool), cross
    for j, square in enumerate(squares):
        pivot, rest, left = left[0, 0], left[0, 1:], left[1:, 1:]
        kept[j] = pivot > _OF_ITS_SQUARE * square
        if kept[j]:
            left = left - np.outer(rest, rest / pivot)
    return kept


def null_space(
    design: Design, whitening: Whitening, active: Booleans, information: Bordered
) -> Floats:
    """For each aliased column, the combination of it and the earlier ones that is zero."""
    if active.all():
        return np.empty((design.size, 0))
    size = design.n_parametric
    lost = size + np.flatnonzero(~active[size:])
    of_smooths = np.zeros((design.size, len(lost)))
    if len(lost):
        is_penalized = np.concatenate([term.is_penalized for term in design.all_terms])
        free = np.flatnonzero(active & ~is_penalized)
        mixed = information.entries(free, lost)
        of_smooths[free] = -np.linalg.solve(information.entries(free), mixed)
        of_smooths[lost] = np.eye(len(lost))
        of_smooths[:size] = whitening.matrix @ of_smooths[:size]
    return np.hstack([np.pad(whitening.aliases, [(0, design.size - size), (0, 0)]), of_smooths])


def in_units_of_rounding(design: Design, frames: Source[Table], directions: Floats) -> Floats:
    """Scale a null space so that a row's product with it is below 1 if the row is estimable.

    Columns may be aliased only nearly, so the unit is measured on the rows that were fitted.
    """
    if not directions.size:
        return directions
    terms = tuple(term for term in design.all_terms if directions[design.slices[term.label]].any())
    own = directions[design.positions(terms)]

    def of_chunk(frame: Table) -> Floats:
        rows = stacked_columns(terms, frame).T
        errors = 10 * np.abs(rows @ own) + _OF_ITS_PRODUCTS * (np.abs(rows) @ np.abs(own))
        return errors[weights_of(frame) > 0].max(axis=0, initial=0)

    units = total(frames, of_chunk, rows=chunk_rows(len(own)), merge=lambda a, b: np.maximum(a, b))
    return directions / np.where(units > 0, units, _OF_ITS_PRODUCTS)
