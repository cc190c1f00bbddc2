"""How a penalized fit moves with its log smoothing parameters (Wood 2011, JRSS B 73, 3-36).

With H = A + S the information plus the penalty, V its inverse, and subscripts for derivatives, the
coefficients b follow by implicit differentiation of the score equation: b_j = -V S_j b.
"""

from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.expansions import Likelihood
from splinefit.fitting.pirls import PenalizedFit
from splinefit.linalg import Symmetric

Derivatives = tuple[Floats, Floats]
"""A gradient and a Hessian."""


class Sensitivity:
    """`penalties` has the diagonal of S_j in each row. Traces are weighted by the matrix `G`."""

    def __init__(
        self, likelihood: Likelihood, fit: PenalizedFit, penalties: Floats, G: Symmetric
    ) -> None:
        self.fit, self.penalties, self.G = fit, penalties, G
        self.directions = -fit.inverse.solve((penalties * fit.coefficients).T)
        changes = partial(likelihood.weight_changes, fit.coefficients, G.arrow(), self.directions)
        self.changes = changes(observed=fit.expected is None)
        # The coefficients follow the observed information, whichever the criterion is made of.
        self._observed_slopes = self.changes.slopes
        if fit.expected is not None and self.changes.slopes is not None:
            self._observed_slopes = changes(observed=True).slopes

    def penalized_deviance(self) -> Derivatives:
        pulls = self.penalties * self.fit.coefficients
        gradient = pulls @ self.fit.coefficients
        return gradient, np.diag(gradient) + 2 * pulls @ self.directions

    def deviance(self) -> Derivatives:
        score = self.fit.penalty * self.fit.coefficients  # they balance at the optimum
        bending = self.directions.T @ (self.fit.optimum.information @ self.directions)
        return -2 * score @ self.directions, 2 * (bending - self._second_moves(score))

    def traces(self) -> Derivatives:
        """trace(G H_j) and trace(G H_jk)."""
        direct, drift = self.penalties @ self.G.diagonal(), self.changes.drift
        second = np.diag(direct) + self.changes.curvature + self._second_moves(drift)
        return direct + drift @ self.directions, second

    def pair_traces(self, V: Symmetric) -> Floats:
        """trace(V H_j G H_k)."""
        if self.changes.slopes is None:
            return V.pair_traces(self.G, self.penalties)
        H = self._whole_slopes()
        return np.einsum("jab,kba->jk", V.arrow().corner @ H, self.G.arrow().corner @ H)

    def penalty_pair_traces(self, V: Symmetric) -> Floats:
        """trace(V H_j V S_k)."""
        if self.changes.slopes is None:
            return V.pair_traces(V, self.penalties)
        whole = V.arrow().corner
        return np.einsum("jab,ab->ja", whole @ self._whole_slopes(), whole) @ self.penalties.T

    def _whole_slopes(self) -> Floats:
        return self.changes.slopes + np.array([np.diag(row) for row in self.penalties])

    def _second_moves(self, u: Floats) -> Floats:
        """u' b_jk, from differentiating H b_j = -S_j b once more."""
        z = self.fit.inverse.solve(u)
        crossed = (self.penalties * z) @ self.directions
        moves = np.diag(u @ self.directions) - crossed - crossed.T
        if self._observed_slopes is not None:
            moves -= (self._observed_slopes @ z) @ self.directions
        return moves
