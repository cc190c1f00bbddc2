"""The leading eigenvectors of a thin-plate kernel, found from its products with vectors."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats

Product = Callable[[Floats], Floats]

_TOLERANCE = 1e-11
_STEPS_BETWEEN_CHECKS = 8


def leading_eigenpairs(product: Product, size: int, count: int) -> tuple[Floats, Floats]:
    """The `count` eigenvalues of largest magnitude of a symmetric matrix, and their vectors.

    `product` multiplies the matrix into each row of its argument, and the vectors are rows too.
    """
    generator = np.random.default_rng(0)
    start = generator.standard_normal(size)
    if size <= max(100, 4 * count):
        values, vectors = _dense(product(np.eye(size)), count)
    else:
        values, vectors = _lanczos(product, start, count)
    # Signs are arbitrary. Fixing them makes the basis the same in any units.
    return values, vectors * np.copysign(1, vectors @ start)[:, None]


def _dense(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    largest = np.argsort(-np.abs(values))[:count]
    return values[largest], vectors.T[largest]


def _lanczos(product: Product, start: Floats, count: int) -> tuple[Floats, Floats]:
    """Lanczos iteration with full reorthogonalisation (Golub and Van Loan 2013, section 10.3)."""
    size = len(start)
    basis = np.empty((size, size))  # only the rows that are used are ever touched
    diagonal, beside = np.empty(size), np.empty(size)
    vector = start / np.linalg.norm(start)
    for step in range(size):
        basis[step] = vector
        known = basis[: step + 1]
        residual = product(vector[None])[0]
        diagonal[step] = residual @ vector
        for _ in range(2):
            residual -= (known @ residual) @ known
        beside[step] = np.linalg.norm(residual)
        due = step >= 1.5 * count and step % _STEPS_BETWEEN_CHECKS == 0
        if due or step == size - 1:
            tridiagonal = np.diag(diagonal[: step + 1]) + np.diag(beside[:step], -1)
            values, vectors = _dense(tridiagonal, count)
            if (beside[step] * np.abs(vectors[:, -1]) <= _TOLERANCE * np.abs(values)).all():
                break
        vector = residual / beside[step]
    return values, vectors @ known
