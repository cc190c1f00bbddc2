"""``s(x, df=4)``: the lambda at which the term's own smoother has a given trace.

The smoother is the term's alone, with the working weights and a constant, which is not counted
(Hastie and Tibshirani 1990, chapter 6).
"""

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.design import Design
from splinefit.errors import SplinefitError, about
from splinefit.linalg import Bordered


def lams_for_df(design: Design, information: Bordered, ones: Floats) -> dict[str, float]:
    """By the terms' labels. A row of `ones` makes each linear predictor a constant."""
    lams = {}
    for term in design.terms:
        if term.given_df is not None:
            own, constant = design.slices[term.label], ones[design.predictor_of(term)]
            cross, with_constant = information.entries(own), information @ constant
            if constant.any():
                mixed = with_constant[own]
                cross = cross - np.outer(mixed, mixed) / (constant @ with_constant)
            with about(term.label):
                lams[term.label] = _lam(cross, term.lam_roughness[0], term.given_df)
    return lams


def _lam(cross: Floats, roughness: Floats, df: float) -> float:
    """Each eigenvector of the penalized part counts d / (d + lambda), and each free column 1."""
    held = roughness > 0
    mixed = cross[np.ix_(~held, held)]
    left = cross[np.ix_(held, held)] - mixed.T @ np.linalg.solve(cross[np.ix_(~held, ~held)], mixed)
    root = np.sqrt(roughness[held])
    d = np.linalg.eigvalsh(left / np.outer(root, root))
    d = d[d > 1e-15 * d[-1]]
    n_free = int((~held).sum())
    if df >= n_free + len(d):
        raise SplinefitError(
            f"the rows that have weight support a df below {n_free + len(d)} only."
        )
    low, high = np.log(d[0]) - 40, np.log(d[-1]) + 40
    while high - low > 1e-11:
        middle = (low + high) / 2
        too_rough = n_free + (d / (d + np.exp(middle))).sum() > df
        low, high = (middle, high) if too_rough else (low, middle)
    return float(np.exp(low))
