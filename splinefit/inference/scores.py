"""What the data say of some coefficients, apart from their own penalty.

The score of coefficients b with Bayesian covariance V is u = V^-1 b. Unlike b, it does not depend
on their own smoothing parameters: under any penalty S they would be (I + S)^-1 u, where I is the
information that the other terms leave them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers
from splinefit.fitting.model import FittedModel
from splinefit.terms.term import Block


@dataclass(frozen=True, eq=False)
class Score:
    """Of the active coefficients of some terms, at unit scale."""

    at: Integers
    values: Floats
    R: Floats
    """R'R is the coefficients' Bayesian covariance."""
    moves: Floats
    """How all the model's coefficients move when these move by the columns of R'."""
    adjusted: Floats
    """The terms' columns less their fit by the other terms, as combinations of all the columns."""

    @classmethod
    def of(cls, model: FittedModel, blocks: Sequence[Block]) -> "Score":
        found, own = model.estimate, np.r_[tuple(model.design.slices[b.label] for b in blocks)]
        at, root = own[found.active[own]], found.penalized_inverse.root
        axes, R = np.linalg.qr(root[at].T)
        inverse, moves = linalg.lapack.dtrtri(R)[0], root @ axes
        adjusted = moves @ inverse.T
        adjusted[at] = np.eye(len(at))
        kept = np.flatnonzero(found.active[: len(found.whitening)])
        if len(kept):  # the information is in whitened coordinates
            whitening = found.whitening[np.ix_(kept, kept)]
            adjusted[kept] = linalg.solve_triangular(whitening, adjusted[kept], check_finite=False)
        values = inverse @ (inverse.T @ found.coefficients[at]) / math.sqrt(model.scale)
        return cls(at, values, R, moves, adjusted)

    def covariance(self, model: FittedModel, varying: Floats) -> Floats:
        """Under the null, if other coefficients vary with the precisions in `varying`."""
        varying = varying.copy()
        varying[self.at] = 0
        return self.adjusted.T @ (model.estimate.information.plus_diagonal(varying) @ self.adjusted)

    def information(self, model: FittedModel) -> Floats:
        return self.covariance(model, model.penalty)


def standardiser(information: Floats) -> Floats:
    """W such that W'IW is the identity, without the directions that are only rounding error."""
    diagonal = information.diagonal()
    lengths = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    values, vectors = np.linalg.eigh(information / np.outer(lengths, lengths))
    kept = values > 1e-13 * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]
