"""What the data say of some coefficients, apart from their own penalty.

The score of coefficients b with Bayesian covariance V is u = V^-1 b. Unlike b, it does not depend
on their own smoothing parameters: under any penalty S they would be (I + S)^-1 u, where I is the
information that the other terms leave them.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers
from splinefit.fitting.model import FittedModel
from splinefit.linalg import BlockDiagonal
from splinefit.records import record
from splinefit.terms.term import Term


@record
class Score:
    """Of the active coefficients of some terms, at unit scale."""

    at: Integers
    values: Floats
    R: Floats
    """R'R is the coefficients' Bayesian covariance."""
    moves: Floats
    """How all the model's coefficients move when these move by the columns of R'."""
    adjusted: Floats
    """The terms' columns less their fit by the other terms, in the fitter's coordinates."""

    @classmethod
    def of(cls, model: FittedModel, terms: Sequence[Term]) -> "Score":
        found, own = model.posterior, model.design.positions(terms)
        at, root = own[found.active[own]], found.inverse_root
        axes, R = np.linalg.qr(root.rows(at).T)
        inverse = linalg.lapack.dtrtri(R)[0]
        moves = found.factorization.root.times(axes)
        adjusted = moves @ inverse.T
        # Where the coordinates are the same, this is known without the rounding of a huge penalty.
        is_same = found.whitening.diagonal[at] == 1
        adjusted[at[is_same]] = np.eye(len(at))[is_same]
        values = inverse @ (inverse.T @ found.coefficients[at]) / math.sqrt(model.scale)
        return cls(at, values, R, found.whitening @ moves, adjusted)

    def covariance(self, model: FittedModel, varying: BlockDiagonal) -> Floats:
        """Under the null, if other coefficients vary with the precisions in `varying`."""
        return model.posterior.score_variance(self.adjusted) + self._of_others(varying)

    def information(self, model: FittedModel) -> Floats:
        """What multiplies the coefficients to give the score's mean."""
        of_data = self.adjusted.T @ (model.posterior.information @ self.adjusted)
        return of_data + self._of_others(model.posterior.penalty)

    def _of_others(self, penalty: BlockDiagonal) -> Floats:
        is_other = np.ones(len(penalty), dtype=bool)
        is_other[self.at] = False
        return self.adjusted.T @ (penalty.only(is_other) @ self.adjusted)


def standardiser(information: Floats) -> Floats:
    """W such that W'IW is the identity, without the directions that are only rounding error."""
    diagonal = information.diagonal()
    lengths = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    values, vectors = np.linalg.eigh(information / np.outer(lengths, lengths))
    kept = values > 1e-13 * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]
