"""``s(x, df=4)``: the lambda at which the term's own smoother has a given trace.

The smoother is the term's alone, with the working weights and a constant, which is not counted
(Hastie and Tibshirani 1990, chapter 6).
"""

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.design import Design
from splinefit.errors import SplinefitError, about
from splinefit.linalg import Arrow
from splinefit.terms.term import Penalty


def lams_for_df(design: Design, information: Arrow, constant: Floats) -> dict[int, float]:
    """By position among the model's penalties. `constant` has the coefficients of a constant."""
    owned = [(block.label, penalty) for block in design.blocks for penalty in block.penalties]
    lams = {}
    for position, (label, penalty) in enumerate(owned):
        if penalty.df is not None:
            own = design.slices[label]
            cross, with_constant = information.corner[own, own], information @ constant
            if constant.any():
                cross = cross - np.outer(with_constant[own], with_constant[own]) / (
                    constant @ with_constant
                )
            with about(label):
                lams[position] = _lam(cross, penalty)
    return lams


def _lam(cross: Floats, penalty: Penalty) -> float:
    """Each eigenvector of the penalized part counts d / (d + lambda), and each free column 1."""
    assert penalty.df is not None
    held = penalty.roughness > 0
    mixed = cross[np.ix_(~held, held)]
    left = cross[np.ix_(held, held)] - mixed.T @ np.linalg.solve(cross[np.ix_(~held, ~held)], mixed)
    root = np.sqrt(penalty.roughness[held])
    d = np.linalg.eigvalsh(left / np.outer(root, root))
    d = d[d > 1e-15 * d[-1]]
    n_free = int((~held).sum())
    if penalty.df >= n_free + len(d):
        raise SplinefitError(
            f"the rows that have weight support a df below {n_free + len(d)} only."
        )
    low, high = np.log(d[0]) - 40, np.log(d[-1]) + 40
    while high - low > 1e-11:
        middle = (low + high) / 2
        too_rough = n_free + (d / (d + np.exp(middle))).sum() > penalty.df
        low, high = (middle, high) if too_rough else (low, middle)
    return float(np.exp(low))
