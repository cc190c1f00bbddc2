"""The deviance of a coupled likelihood as a function of the coefficients."""

import math
from dataclasses import KW_ONLY
from functools import reduce
from operator import add

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.coupled.matrix import WholeMatrix
from splinefit.fitting.loss import ExactLoss, Expansion, WeightChanges
from splinefit.likelihoods.survival.coupled import Coupling, Derivatives
from splinefit.linalg import Bordered, Symmetric, covariance_root
from splinefit.records import record

INTERCEPT = 0
"""Its place. The likelihood cannot see it, and in the fitter's coordinates it stays zero."""


@record
class CoupledLoss(ExactLoss):
    """Each question is a few cumulative sums for each column. `events` are times the weights."""

    _: KW_ONLY
    matrix: WholeMatrix
    coupling: Coupling
    events: Floats
    total_weight: float

    def derivatives(self, coefficients: Floats) -> Derivatives:
        return self.coupling.at(self.matrix.eta(coefficients))

    def expand(self, coefficients: Floats, *, observed: bool = True) -> Expansion:
        matrix = self.matrix
        try:
            found = self.derivatives(coefficients)
        except OverflowError:
            return Expansion(coefficients, math.inf, coefficients, Bordered.of(np.eye(matrix.size)))
        information = matrix.cross(found)
        information[INTERCEPT] = information[:, INTERCEPT] = 0
        # As for counts. It is the measure of a row's information, where a test needs one.
        information[INTERCEPT, INTERCEPT] = self.events.sum() / self.total_weight
        score = matrix.transpose_times(self.events - found.expected)
        self.passes.advance()
        return self.with_prior(
            Expansion(coefficients, found.deviance, score, Bordered.of(information))
        )

    def affords_curvature(self, n_directions: int) -> bool:
        return False

    def weight_changes(
        self, coefficients: Floats, G: Symmetric, directions: Floats, *, observed: bool
    ) -> WeightChanges:
        """trace(G X'WX) is the sum of u'Wu over the columns u of X times a root of G."""
        matrix, found = self.matrix, self.derivatives(coefficients)
        root = covariance_root(G.dense()).T
        parts = matrix.in_blocks(
            lambda own: found.third(matrix.times(root[own])), np.flatnonzero(root.any(axis=1))
        )
        drift = matrix.transpose_times(reduce(add, parts))
        self.passes.advance()
        return WeightChanges(drift)
