"""The leading eigenvectors of a thin-plate kernel, found from its products with vectors."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from splinefit.arrays import Floats

Product = Callable[[Floats], Floats]

_TOLERANCE = 1e-9

# Rounding in the largest eigenvalue spoils the vectors of those below this fraction of it.
_RESOLVED = 1e-9

# The same, once the largest have been projected out.
_RESOLVED_BY_DEFLATION = 1e-27


def leading_eigenpairs(
    product: Product, size: int, count: int, *, multiplicity: int, noise: float = 0.0
) -> tuple[Floats, Floats]:
    """The `count` eigenvalues of largest magnitude of a symmetric matrix, and their vectors.

    `product` multiplies the matrix into each row of its argument, and the vectors are rows too.
    An eigenvalue may be repeated up to `multiplicity` times, as it is when points lie on a grid.
    Residuals below `noise` count as zero.
    """
    if size <= max(100, 5 * count):
        return _dense(product(np.eye(size)), count)
    return _block_lanczos(product, _fixed_noise(multiplicity, size), count, noise)


def graded_eigenvectors(product: Product, size: int, count: int) -> Floats:
    """The leading eigenvectors when outliers spread the eigenvalues over more than 16 digits.

    Those that are resolved are projected out, before and after each product, and the rest are
    sought again. The largest eigenvalue then leaks in only through the square of the rounding.
    Fewer than `count` are returned if even that hides the others.
    """
    found: Floats = np.empty((0, size))
    noise = 0.0

    def deflated(rows: Floats) -> Floats:
        return _without(found, product(_without(found, rows)))

    while len(found) < count:
        remaining = deflated if len(found) else product
        values, vectors = leading_eigenpairs(
            remaining, size, count - len(found), multiplicity=2, noise=noise
        )
        noise = noise or _RESOLVED_BY_DEFLATION * abs(values[0])
        resolved = np.abs(values) > max(noise, _RESOLVED * abs(values[0]))
        if not resolved.any():
            break
        found = _orthonormal(np.vstack([found, vectors[resolved]]))
    # Signs are arbitrary. Fixing them makes the vectors the same in any units.
    return found * np.copysign(1, found @ _fixed_noise(1, size).T)


def _fixed_noise(rows: int, size: int) -> Floats:
    """Vectors that are always the same, and that no eigenvector is orthogonal to."""
    return np.random.default_rng(0).standard_normal((rows, size))


def _without(known: Floats, rows: Floats) -> Floats:
    """`rows` made orthogonal to `known`. The second pass removes the rounding of the first."""
    for _ in range(2):
        rows = rows - (rows @ known.T) @ known
    return rows


def _dense(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    largest = np.argsort(-np.abs(values))[:count]
    return values[largest], vectors.T[largest]


def _block_lanczos(
    product: Product, start: Floats, count: int, noise: float
) -> tuple[Floats, Floats]:
    """With full reorthogonalisation (Golub and Van Loan 2013, section 10.3)."""
    width, size = start.shape
    basis = np.empty((size, size))  # rows that are not reached cost no memory
    projected = np.empty((size, size))  # only the lower triangle is written, or read by `_dense`
    block = _orthonormal(start)
    next_check = 1.5 * count + 5 * width
    for end in range(width, size - width, width):
        basis[end - width : end] = block
        known = basis[:end]
        image = product(block)
        overlaps = image @ known.T
        projected[end - width : end, :end] = overlaps
        residual = image - overlaps @ known
        block = _next_block(known, residual)
        if end >= next_check:
            values, vectors = _dense(projected[:end, :end], count)
            errors = np.linalg.norm(vectors[:, -width:] @ (residual @ block.T), axis=1)
            rounding = max(noise, _TOLERANCE * _RESOLVED * abs(values[0]))
            if (errors <= _TOLERANCE * np.abs(values) + rounding).all():
                return values, vectors @ known
            next_check = 1.1 * end
    return _dense(product(np.eye(size)), count)


def _next_block(known: Floats, residual: Floats) -> Floats:
    block = _orthonormal(residual)
    overlaps = block @ known.T
    if np.vdot(overlaps, overlaps) < 0.25:
        return _orthonormal(block - overlaps @ known)
    # The residual was only rounding error, so any new directions will do.
    fresh = np.random.default_rng(len(known)).standard_normal(block.shape)
    return _orthonormal(_without(known, fresh))


def _orthonormal(rows: Floats) -> Floats:
    # NumPy's wrapper of these two calls costs several times their work on a few rows.
    workspace = 64 * len(rows)
    reflections, scales, *_ = lapack.dgeqrf(rows.T, lwork=workspace)
    return lapack.dorgqr(reflections, scales, lwork=workspace)[0].T
