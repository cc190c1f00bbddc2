"""Centring a smooth, and rotating it so that all its penalties are diagonal.

With diagonal penalties the log-determinant of their sum is a sum of logs, exact however unequal the
smoothing parameters are, and a Cholesky factorisation stays accurate as any of them grows.
"""

from collections.abc import Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Basis
from splinefit.terms.parts import product_matrix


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


def diagonalise_bases(bases: Sequence[Basis]) -> tuple[Floats, Floats]:
    """`diagonalise`, but an adaptive penalty is diagonal in the differences that it weights."""
    first = bases[0]
    if not isinstance(first, PiecewiseBasis) or first.penalty_weights is None:
        return diagonalise([basis.penalty_root for basis in bases])
    root = first.penalty_root
    free = np.linalg.svd(root).Vh[len(root) :].T
    roughness = np.pad(first.penalty_weights, [(0, 0), (0, free.shape[1])])
    return np.hstack([np.linalg.pinv(root), free]), roughness


def _eigen(root: Floats) -> tuple[Floats, Floats]:
    """From the root, which keeps the small eigenvalues accurate and the null space exact."""
    _, singular, vectors = np.linalg.svd(root)
    return vectors.T, np.concatenate([singular**2, np.zeros(root.shape[1] - len(singular))])


def centre(means: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """Combinations of the columns that have mean zero, and their penalties.

    Each penalized column sheds its mean by way of the unpenalized ones, which costs no roughness.
    The unpenalized ones lose the direction that carried the means. The penalized and unpenalized
    coefficients stay orthogonal, which is the split that ML and ``select=True`` depend on.
    """
    free = ~roughness.any(axis=0)
    if not free.any():
        return _centre_penalized(means, roughness)
    carrier = np.where(free, means, 0.0)
    identity = np.eye(len(means))
    penalized = identity[:, ~free] - np.outer(carrier, means[~free]) / (carrier @ carrier)
    unpenalized = identity[:, free] @ complement(means[free])
    zeros = np.zeros((len(roughness), unpenalized.shape[1]))
    return np.hstack([penalized, unpenalized]), np.hstack([roughness[:, ~free], zeros])


def _centre_penalized(means: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """With no free column, the others shed their means by way of the one for which it costs least.

    One penalty can then be made diagonal again. Several cannot, and come back as whole matrices.
    """
    costs = np.log(roughness / roughness.max(axis=1, keepdims=True) + 1e-30).sum(axis=0)
    carrier = np.argmax(np.log(means**2 + 1e-300) - costs)
    centring = np.eye(len(means))
    centring[carrier] -= means / means[carrier]
    centring = np.delete(centring, carrier, axis=1)
    if len(roughness) > 1:
        return centring, centring.T @ (roughness[:, :, None] * centring)
    centring = np.linalg.qr(centring).Q
    rotation, spectrum = _eigen(np.sqrt(roughness).T * centring)
    return centring @ rotation, spectrum[None]


def complement(vector: Floats) -> Floats:
    """An orthonormal basis of all that is orthogonal to `vector`."""
    return np.linalg.qr(vector[:, None], mode="complete")[0][:, 1:]
