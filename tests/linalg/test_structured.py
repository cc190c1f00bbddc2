"""Structured matrices and their inverses, against the same matrices held whole."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from splinefit.linalg import (
    BlockDiagonal,
    Bordered,
    CrossedBordered,
    Factorization,
    GroupBlocks,
    Kronecker,
)

CORNER = 7
shapes = st.tuples(st.integers(1, 3), st.sampled_from([0, 1, 5]), st.integers(0, 99), st.booleans())


class AlwaysSparse(CrossedBordered):
    is_worth_keeping_sparse = True

    def plus(self, other):
        return AlwaysSparse(**vars(super().plus(other)))


def positive(rng, *shape):
    root = rng.normal(size=(*shape, shape[-1] + 2))
    return root @ root.swapaxes(-1, -2)


def problem(width, n_groups, seed, is_crossed):
    """X'X whole and bordered, and a stack of penalties with blocks in the corner and the groups."""
    rng, size = np.random.default_rng(seed), CORNER + width * n_groups
    members = rng.integers(max(n_groups, 1), size=40)[:, None] == np.arange(n_groups)
    grouped = (rng.normal(size=(40, width, 1)) * members[:, None]).reshape(40, -1)
    X = np.hstack([rng.normal(size=(40, CORNER)), grouped])
    X[:, 5:CORNER] *= rng.random((40, 2)) < 0.2
    whole = X.T @ X
    own = whole[CORNER:, CORNER:].reshape((width, n_groups) * 2)
    groups = GroupBlocks(np.einsum("agbg->abg", own))
    bordered = Bordered(whole[:CORNER, :CORNER], whole[CORNER:, :CORNER], groups)
    if is_crossed and n_groups:
        crossed = sparse.csr_array(whole[:, 5:CORNER])
        bordered = AlwaysSparse(whole[:CORNER, :5], whole[CORNER:, :5], groups, crossed)
    blocks = [Kronecker(5, positive(rng, 3, 2)), Kronecker(1, positive(rng, 3, 2), 2)]
    blocks += [Kronecker(CORNER, positive(rng, 3, width), n_groups)] * bool(n_groups)
    return whole, bordered, BlockDiagonal(rng.random((3, size)), tuple(blocks))


@given(shapes)
def test_a_factorization_solves_and_has_the_determinant(shape):
    whole, bordered, stack = problem(*shape)
    S, active = stack.weighted(np.ones(3)), np.arange(len(whole)) != 6
    found = Factorization.of(bordered.plus(S), active)
    kept, inverse = np.ix_(active, active), np.zeros_like(whole)
    inverse[kept] = np.linalg.inv((whole + S.dense())[kept])
    assert_allclose(found.log_determinant, -np.linalg.slogdet(inverse[kept])[1])
    assert_allclose(found.solve(whole), inverse @ whole, atol=1e-10)
    assert_allclose(found.inverse.dense(), inverse, atol=1e-12)
    root, selected = found.root, found.inverse.selected().entries(slice(None), slice(CORNER))
    assert_allclose(root.square_diagonal(), inverse.diagonal())
    assert_allclose(root.times(root.rows(slice(CORNER)).T), inverse[:, :CORNER], atol=1e-12)
    assert_allclose(selected * whole[:, :CORNER], (inverse * whole)[:, :CORNER], atol=1e-12)
    assert_allclose(bordered @ inverse, whole @ inverse, atol=1e-10)


@given(shapes)
def test_traces_are_those_of_the_whole_matrices(shape):
    whole, bordered, stack = problem(*shape)
    S = stack.weighted(np.ones(3))
    V = Factorization.of(bordered.plus(S), np.ones(len(whole), dtype=bool)).inverse
    G, inverse, each = V.minus(V.sandwich(S)), np.linalg.inv(whole + S.dense()), stack.dense()
    other = inverse - inverse @ S.dense() @ inverse
    assert_allclose(G.dense(), other, atol=1e-12)
    assert_allclose(G.traces(stack), np.einsum("ab,jba->j", other, each))
    assert_allclose(G.diagonal_of_product(S), np.diag(other @ S.dense()), atol=1e-12)
    expected = np.einsum("jab,kba->jk", inverse @ each, other @ each)
    assert_allclose(V.pair_traces(G, stack), expected)
