"""How a penalized fit moves with the parameters of its penalty (Wood 2011, JRSS B 73, 3-36).

With H = A + S the information plus the penalty, V its inverse, and subscripts for derivatives, the
coefficients b follow by implicit differentiation of the score equation: b_j = -V S_j b.
"""

from functools import cached_property, partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import Loss
from splinefit.fitting.penalties import Derivatives, PenaltyDerivatives
from splinefit.fitting.pirls import PenalizedFit
from splinefit.linalg import Symmetric


class Sensitivity:
    """Traces are weighted by the matrix `G`."""

    def __init__(
        self, loss: Loss, fit: PenalizedFit, penalty: PenaltyDerivatives, G: Symmetric
    ) -> None:
        self.fit, self.penalty, self.G = fit, penalty, G
        self.pulls = penalty.first @ fit.coefficients
        self.directions = -fit.factorization.solve(self.pulls.T)
        changes = partial(loss.weight_changes, fit.coefficients, G, self.directions)
        self.changes = changes(observed=fit.expected is None)
        # The coefficients follow the observed information, whichever the criterion is made of.
        self._observed_slopes = self.changes.slopes
        if fit.expected is not None and self.changes.slopes is not None:
            self._observed_slopes = changes(observed=True).slopes

    def penalized_deviance(self) -> Derivatives:
        b = self.fit.coefficients
        return self.pulls @ b, self.penalty.second_forms(b, b) + 2 * self.pulls @ self.directions

    def deviance(self) -> Derivatives:
        score = self.fit.penalty @ self.fit.coefficients  # they balance at the optimum
        bending = self.directions.T @ (self.fit.optimum.information @ self.directions)
        return -2 * score @ self.directions, 2 * (bending - self._second_moves(score))

    def traces(self) -> Derivatives:
        """trace(G H_j) and trace(G H_jk)."""
        drift = self.changes.drift
        second = self.penalty.second_traces(self.G) + self.changes.curvature
        first = self.G.traces(self.penalty.first) + drift @ self.directions
        return first, second + self._second_moves(drift)

    @cached_property
    def log_determinant(self) -> Derivatives:
        """Of H, if G is its inverse."""
        first, second = self.traces()
        return first, second - self.pair_traces(self.G)

    def pair_traces(self, V: Symmetric) -> Floats:
        """trace(V H_j G H_k)."""
        if self.changes.slopes is None:
            return V.pair_traces(self.G, self.penalty.first)
        H = self.changes.slopes + self.penalty.first.dense()
        return np.einsum("jab,kba->jk", V.dense() @ H, self.G.dense() @ H)

    def penalty_pair_traces(self, V: Symmetric) -> Floats:
        """trace(V H_j V S_k)."""
        if self.changes.slopes is None:
            return V.pair_traces(V, self.penalty.first)
        S = self.penalty.first.dense()
        return np.einsum("jab,kba->jk", V.dense() @ (self.changes.slopes + S), V.dense() @ S)

    def _second_moves(self, u: Floats) -> Floats:
        """u' b_jk, from differentiating H b_j = -S_j b once more."""
        z = self.fit.factorization.solve(u)
        crossed = (self.penalty.first @ z) @ self.directions
        moves = -self.penalty.second_forms(z, self.fit.coefficients) - crossed - crossed.T
        if self._observed_slopes is not None:
            moves -= (self._observed_slopes @ z) @ self.directions
        return moves
