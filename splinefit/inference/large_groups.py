"""Inference on random effects that have too many levels for eigenvalues, or for dense products.

The statistic b'V^-1 b is a weighted sum of chi-squares. The first three power sums of the weights
are enough to match it with a shifted chi-square (Pearson 1959).

Beside crossed factors, the trace of a matrix K that is known only by its products is the average of
z'Kz over fixed random signs z (Hutchinson 1990).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.model import FittedModel
from splinefit.linalg import BlockDiagonal, Factorization, GroupBlocks, SparseRoot
from splinefit.terms.term import Term

_N_PROBES = 100
_PROBE_CELLS = 5_000_000
_PINNED = 1e30
"""A penalty this many times the information holds a coefficient at zero to the last digit."""


def is_probed(model: FittedModel) -> bool:
    return isinstance(model.posterior.factorization.root, SparseRoot)


def matched_null(model: FittedModel, term: Term) -> tuple[float, Floats, Floats] | None:
    """The statistic, some weights and their df. None if the term is small enough to do exactly."""
    design = model.design
    if is_probed(model) and term in (*design.crossed, *design.eliminated):
        total, first, second, third = _probed_sums(model, term)
    elif term in design.eliminated:
        total, first, second, third = _exact_sums(model, term)
    else:
        return None
    weight, df = third / second, second**3 / third**2
    shift = first - weight * df
    # The shift is the limit of a small weight on many df, which an estimated scale can divide.
    small = 1e-3 * weight
    return total / model.scale, np.array([weight, small]), np.array([df, shift / small])


def _exact_sums(model: FittedModel, term: Term) -> tuple[float, float, float, float]:
    """The weights are the eigenvalues of ``W - Y U'``, where W is block-diagonal."""
    found, own = model.posterior, model.design.slices[term.label]
    root, size = found.factorization.root.shared, model.design.n_corner
    information, spread = _within_groups(model, term)
    U, b = spread.solve_upper(root[own]), spread.solve_upper(found.whitened[own])
    inner, along = np.eye(U.shape[1]) + U.T @ U, U.T @ b
    total = float(b @ b - along @ np.linalg.solve(inner, along))
    smoothing = _smoothing(model).leading(size)
    held = root[:size].T @ (smoothing @ root[:size])
    W = spread.T @ information @ spread
    WU = W.times(U)
    Y = U - WU + U @ np.linalg.solve(inner, held)
    A, B = U.T @ Y, WU.T @ Y
    first = W.trace() - np.trace(A)
    second = (W @ W).trace() - 2 * np.trace(B) + np.sum(A * A.T)
    third = (W @ W @ W).trace() - 3 * np.vdot(W.times(WU), Y) + np.sum((3 * B - A @ A) * A.T)
    return total, first, second, third


def _within_groups(model: FittedModel, term: Term) -> tuple[GroupBlocks, GroupBlocks]:
    """What a group's other effects leave of a term's information, and the root of its variance."""
    found, is_own = model.posterior, model.design.marks([term])
    blocks, own = (
        found.information.groups,
        found.information.in_block(model.design.slices[term.label]),
    )
    others = GroupBlocks(found.penalty.only(~is_own).on_groups(blocks))
    information = (blocks + others).complement(own)
    penalty = GroupBlocks(found.penalty.on_groups(blocks)).part(own, own)
    return information, (information + penalty).inverse_root()


def _probed_sums(model: FittedModel, term: Term) -> tuple[float, float, float, float]:
    """The weights are the eigenvalues of K.

    The first sum is the term's edf, less the little that the smooths' bias takes. That little and
    the other two sums are probed.
    """
    found, own = model.posterior, model.design.slices[term.label]
    A, S, smoothing = found.information, found.penalty, _smoothing(model)
    is_own, H = model.design.marks([term]), A.plus(S)
    others = Factorization.of(H.plus(BlockDiagonal(_PINNED * is_own * H.diagonal())), found.active)
    b = found.whitened * is_own
    pull = A @ b
    total = float(b @ pull - pull @ others.solve(pull) + b @ (S @ b))

    def parts_of_product(z: Floats) -> tuple[Floats, Floats]:
        placed = np.zeros((len(b), z.shape[1]))
        placed[own] = z
        moves = found.factorization.solve(placed)
        pulls = smoothing @ moves
        return z - (S @ moves)[own], (A @ others.solve(pulls) if pulls.any() else pulls)[own]

    sums = np.zeros(3)
    for z in _signs(term.size, len(b)):
        of_data, of_smooths = parts_of_product(z)
        twice = np.add(*parts_of_product(of_data + of_smooths))
        thrice = np.add(*parts_of_product(twice))
        sums += [np.vdot(z, product) for product in (of_smooths, twice, thrice)]
    first, second = found.edf[own].sum() + sums[0], sums[1]
    return total, first, second, max(sums[2], second**2 / first)  # as for any positive weights


def probed_traces(model: FittedModel, changes: Sequence[BlockDiagonal]) -> tuple[float, float]:
    """The sum of tr(V D (V - VSV) D) over the `changes` D, and tr(VS - VSVS)."""
    solve, S = model.posterior.factorization.solve, model.posterior.penalty
    bends = spare = 0.0
    for Z in _sketch(model):
        for D in changes:
            moves = solve(pulls := D @ Z)
            bends += float(np.vdot(moves, pulls - S @ moves))
        pulls = S @ Z
        spare += float(np.vdot(pulls, Z - solve(pulls)))
    return bends, spare


def _sketch(model: FittedModel) -> Iterator[Floats]:
    """Batches of columns whose square is V on average, and exactly so in the dense terms' rows."""
    root = model.posterior.factorization.root
    assert isinstance(root, SparseRoot)
    axes, first = root.main_axes(), model.design.n_corner
    yield root.times(axes)
    for z in _signs(root.n_shared + root.groups.size, model.design.size):
        of_shared, of_groups = np.split(z, [root.n_shared])
        columns = root.times(of_shared - axes @ (axes.T @ of_shared))
        columns[first:] += root.groups.times(of_groups)
        yield columns


def _signs(n_rows: int, size: int) -> Iterator[Floats]:
    """Batches of columns whose square is the identity on average, for `size` coefficients."""
    rng = np.random.default_rng(0)
    n_batches = min(-(-size * _N_PROBES // _PROBE_CELLS), _N_PROBES)
    for batch in np.array_split(np.arange(_N_PROBES), n_batches):
        yield rng.choice([-1.0, 1.0], (n_rows, len(batch))) / math.sqrt(_N_PROBES)


def _smoothing(model: FittedModel) -> BlockDiagonal:
    return model.posterior.penalty.only(~model.design.marks(model.design.random))
