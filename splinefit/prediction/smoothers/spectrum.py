"""The Demmler-Reinsch basis, in which a penalized smoother is diagonal (ESL 5.4.1)."""

import math

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError
from splinefit.records import record


@record
class Spectrum:
    """A column of `vectors` for each component, orthonormal in the weights, and its roughness.

    They are in order of `roughness`, which is zero for those that the penalty leaves alone. If rows
    were pooled, `places` says which entry of a vector belongs to each.
    """

    vectors: Floats
    roughness: Floats
    places: Integers | None = None

    @classmethod
    def of(cls, free: Floats, penalized: Floats, weights: Floats) -> "Spectrum":
        """From independent unpenalized columns, and others whose penalty is a sum of squares.

        Singular values, unlike the smoother's own eigenvalues, stay accurate at any lam.
        """
        root = np.sqrt(weights)[:, None]
        unpenalized = np.linalg.qr(root * free)[0]
        rest = root * penalized
        rounding = 4 * np.finfo(float).eps * np.linalg.norm(rest)
        for _ in range(2):  # the second pass removes the rounding error of the first
            rest -= unpenalized @ (unpenalized.T @ rest)
        vectors, sizes, _ = np.linalg.svd(rest, full_matrices=False)
        rank = min(int(np.sum(sizes > rounding)), len(free) - free.shape[1])
        return cls(
            np.hstack([unpenalized, vectors[:, :rank]]) / root,
            np.concatenate([np.zeros(free.shape[1]), sizes[:rank] ** -2.0]),
        )

    def leading(self, count: int) -> Floats:
        """The first vectors, with an entry for each row."""
        vectors = self.vectors[:, :count]
        return vectors if self.places is None else vectors[self.places]

    def shrinkage(self, lam: float) -> Floats:
        """The smoother's eigenvalues, 1 / (1 + lam d)."""
        return 1 / (1 + np.where(self.roughness > 0, lam, 0) * self.roughness)

    def df_at(self, lam: float) -> float:
        return float(self.shrinkage(lam).sum())

    def lam_at(self, df: float) -> float:
        from scipy.optimize import brentq

        least, most = self.df_at(math.inf), self.df_at(0)
        if not least - 1e-9 <= df <= most + 1e-9:
            raise SplinefitError(f"df={df:g} is out of range. Use from {least:g} to {most:g}.")
        if df - least < 1e-9:
            return math.inf
        if most - df < 1e-9:
            return 0.0
        logs = -np.log(self.roughness[self.roughness > 0])
        ends = logs.min() - 40, logs.max() + 40
        return math.exp(brentq(lambda log_lam: self.df_at(math.exp(log_lam)) - df, *ends))
