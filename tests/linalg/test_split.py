"""Chosen entries of a product with sparse sides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from splinefit.compiled import LOADING
from splinefit.linalg import sparse_forms


@pytest.mark.parametrize("is_compiled", [False, True])
def test_they_are_those_of_the_dense_product(is_compiled, monkeypatch):
    monkeypatch.setattr(LOADING, "is_repaid", is_compiled)
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(2, 30, 8)) * (rng.random((2, 30, 8)) < 0.2)
    matrix, (i, j) = rng.normal(size=(9, 9))[1:, 1:], rng.integers(30, size=(2, 100))
    found = sparse_forms(sparse.csr_array(left), matrix, sparse.csr_array(right), i, j)
    assert_allclose(found, (left @ matrix @ right.T)[i, j], atol=1e-14)
