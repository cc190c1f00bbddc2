"""What the checks of a basis's size share: the variances of cells' scores, and what matters."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import each
from splinefit.diagnostics.rows import FittedRows

CHECK = "basis size"
_MATERIAL = 0.01
"""Of the residual or of the explained variance, whichever is less."""
_NEVER_MATERIAL = 5e-4
"""Of the residual variance."""


def least_material_share(rows: FittedRows) -> float:
    """Of the residual variance."""
    effects = rows.eta[0] - rows.offset
    explained = rows.information @ (effects - np.average(effects, weights=rows.information)) ** 2
    ratio = float(explained / (rows.trust @ rows.pearson**2))
    return max(_MATERIAL * min(ratio, 1), _NEVER_MATERIAL)


def missed_pattern(label: str, share: float) -> str:
    return f"{label} misses a pattern that holds {share:.1%} of the residual variance."


def fitted_covariances(rows: FittedRows, combinations: Sequence[sparse.csc_array]) -> list[Floats]:
    """ZHZ' for each Z and the hat matrix H: the variance that the fit has taken."""
    if not combinations or rows.model.is_backfitted:  # with no such H, zero errs towards quiet
        return [np.zeros((Z.shape[0], Z.shape[0])) for Z in combinations]

    def of_chunk(chosen: Integers) -> tuple[Floats, sparse.csr_array | None]:
        found, chunk = rows.hat_root(chosen), slice(chosen[0], chosen[-1] + 1)
        sums = np.vstack([Z[:, chunk] @ found.root for Z in combinations])
        return sums, found.groups and found.groups.own

    shared, groups = np.zeros(1), []
    for sums, own in each(of_chunk, rows.chunks()):
        shared = shared + sums
        groups.append(own)
    ends = np.cumsum([Z.shape[0] for Z in combinations])
    covariances: list[Floats] = [root @ root.T for root in np.split(shared, ends[:-1])]
    if groups[0] is not None:
        memberships = sparse.vstack(groups)
        for Z, covariance in zip(combinations, covariances, strict=True):
            root = Z @ memberships
            covariance += (root @ root.T).toarray()
    return covariances
