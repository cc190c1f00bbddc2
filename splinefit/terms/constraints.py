"""Centring a smooth, and rotating it so that all its penalties are diagonal.

With diagonal penalties the log-determinant of their sum is a sum of logs, exact however unequal the
smoothing parameters are, and a Cholesky factorisation stays accurate as any of them grows.
"""

from collections.abc import Sequence

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Basis
from splinefit.terms.parts import product_matrix

_ROUNDING = 1e-10


def diagonalise(penalty_roots: Sequence[Floats]) -> tuple[Floats, Floats]:
    """An orthogonal rotation of a tensor product, and the diagonal of each margin's penalty in it.

    The penalties ``I (x) S (x) I`` commute, so the margins' eigenvectors serve them all.
    """
    rotations, spectra = zip(*map(_eigen, penalty_roots), strict=True)
    roughness = [
        product_matrix([s if j == margin else np.ones_like(s) for j, s in enumerate(spectra)])
        for margin in range(len(spectra))
    ]
    return product_matrix(rotations), np.array(roughness)


def penalty_roots(basis: Basis) -> list[Floats]:
    """One for each smoothing parameter."""
    if not isinstance(basis, PiecewiseBasis) or basis.penalty_weights is None:
        return [basis.penalty_root]
    return [np.sqrt(row)[:, None] * basis.penalty_root for row in basis.penalty_weights]


def diagonalise_bases(bases: Sequence[Basis]) -> tuple[Floats, Floats]:
    """`diagonalise`, but a lone basis may have several penalties."""
    first = bases[0]
    if not isinstance(first, PiecewiseBasis) or first.penalty_weights is None:
        return diagonalise([basis.penalty_root for basis in bases])
    root = first.penalty_root
    if len(root) > np.linalg.matrix_rank(root):
        return diagonalise_several(penalty_roots(first))
    # An adaptive penalty is diagonal in the differences that it weights.
    free = np.linalg.svd(root).Vh[len(root) :].T
    roughness = np.pad(first.penalty_weights, [(0, 0), (0, free.shape[1])])
    return np.hstack([np.linalg.pinv(root), free]), roughness


def diagonalise_several(roots: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Coordinates in which the first penalty and the sum of all are diagonal.

    So two penalties are both diagonal. More come back as whole matrices.
    """
    balanced = [root / np.linalg.norm(root) for root in roots]
    _, sizes, axes = np.linalg.svd(np.linalg.qr(np.vstack(balanced), mode="r"))
    rank = int(np.sum(sizes > _ROUNDING * sizes[0]))
    rough = axes[:rank].T / sizes[:rank]
    rough = rough @ np.linalg.svd(balanced[0] @ rough).Vh.T
    transform = np.hstack([rough, axes[rank:].T])
    matrices = []
    for root, own in zip(roots, balanced, strict=True):
        is_held = np.linalg.norm(own @ transform, axis=0) > _ROUNDING
        rotated = root @ transform * is_held
        matrices.append(rotated.T @ rotated)
    stack = np.array(matrices)
    return transform, stack if len(roots) > 2 else np.diagonal(stack, axis1=1, axis2=2).copy()


def is_rough(roughness: Floats) -> Booleans:
    """Whether some penalty holds each column. They are diagonals, or else whole matrices."""
    return np.any(roughness.reshape(-1, roughness.shape[-1]), axis=0)


def with_free_columns(roughness: Floats, kept: Booleans, n_free: int) -> Floats:
    """The penalties of the `kept` columns, and then of so many that have none."""
    n_axes = roughness.ndim - 1
    for axis in range(1, n_axes + 1):
        roughness = roughness.compress(kept, axis)
    return np.pad(roughness, [(0, 0), *[(0, n_free)] * n_axes])


def _eigen(root: Floats) -> tuple[Floats, Floats]:
    """From the root, which keeps the small eigenvalues accurate and the null space exact."""
    _, singular, vectors = np.linalg.svd(root)
    return vectors.T, np.concatenate([singular**2, np.zeros(root.shape[1] - len(singular))])


def centre(means: Floats, roughness: Floats, *, by_constant: bool = False) -> tuple[Floats, Floats]:
    """Combinations of the columns that have mean zero, and their penalties.

    Each penalized column sheds its mean by way of the unpenalized ones, which costs no roughness.
    The unpenalized ones lose the direction that carried the means. The penalized and unpenalized
    coefficients stay orthogonal, which is the split that ML and ``select=True`` depend on.

    In ``t2`` the first unpenalized column is the constant, and the penalized ones shed their means
    `by_constant` alone. They then hold nothing of the lines that ``select=True`` penalizes.
    """
    free = ~is_rough(roughness)
    if not free.any():
        return _centre_penalized(means, roughness)
    identity = np.eye(len(means))
    carrier = identity[np.argmax(free)] if by_constant else np.where(free, means, 0.0)
    penalized = identity[:, ~free] - np.outer(carrier, means[~free]) / (carrier @ means)
    unpenalized = identity[:, free] @ complement(means[free])
    roughness = with_free_columns(roughness, ~free, unpenalized.shape[1])
    return np.hstack([penalized, unpenalized]), roughness


def _centre_penalized(means: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """With no free column, the others shed their means by way of the one for which it costs least.

    One penalty can then be made diagonal again. Several cannot, and come back as whole matrices.
    """
    is_dense = roughness.ndim == 3
    diagonals = np.diagonal(roughness, axis1=1, axis2=2) if is_dense else roughness
    costs = np.log(diagonals / diagonals.max(axis=1, keepdims=True) + 1e-30).sum(axis=0)
    carrier = np.argmax(np.log(means**2 + 1e-300) - costs)
    centring = np.eye(len(means))
    centring[carrier] -= means / means[carrier]
    centring = np.delete(centring, carrier, axis=1)
    if is_dense:
        return centring, centring.T @ roughness @ centring
    if len(roughness) > 1:
        return centring, centring.T @ (roughness[:, :, None] * centring)
    centring = np.linalg.qr(centring).Q
    rotation, spectrum = _eigen(np.sqrt(roughness).T * centring)
    return centring @ rotation, spectrum[None]


def complement(vector: Floats) -> Floats:
    """An orthonormal basis of all that is orthogonal to `vector`."""
    return np.linalg.qr(vector[:, None], mode="complete")[0][:, 1:]
