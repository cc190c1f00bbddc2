"""The test that a variable's contrasts are the same in all the subgroups of a table."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy import sparse

from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates
from splinefit.inference.satterthwaite import joint_df
from splinefit.inference.significance import chi_square_test

_ROUNDING = 1e-12
"""Of a variance, as a share of the contrasts' own."""


def heterogeneity_test(model: FittedModel, found: Estimates, kinds: Sequence[Hashable]) -> float:
    """Wald's p-value that the estimates of each kind are equal. Missing ones are left out."""
    members = defaultdict(list)
    for row in np.flatnonzero(~np.isnan(found.values)).tolist():
        members[kinds[row]].append(row)
    pairs = [(row, own[0]) for own in members.values() for row in own[1:]]
    if not pairs:
        return np.nan
    each = sparse.eye_array(len(kinds), format="csr")
    others, firsts = (list(side) for side in zip(*pairs, strict=True))
    errors = found.std_errors()
    units = np.hypot(errors[others], errors[firsts])
    signs = sparse.diags_array(1 / np.where(units > 0, units, 1)) @ (each[others] - each[firsts])
    gaps = found.combined(sparse.csr_array(signs))
    covariance = gaps.root @ gaps.root.T
    if gaps.groups is not None:
        covariance += (gaps.groups.own @ gaps.groups.own.T).toarray()
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > _ROUNDING
    total = float(np.sum((gaps.values @ axes[:, kept]) ** 2 / variances[kept]))
    df = joint_df(model, axes[:, kept].T @ gaps.root)
    return chi_square_test(total, float(kept.sum()), df).p_value
