"""All of a model's penalties, as diagonals over all its coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.designs.design import Design
from splinefit.linalg import Arrow

REACH = 20.0
"""How far a log smoothing parameter may go past the point where its penalty starts to matter."""


@dataclass(frozen=True, eq=False)
class Penalties:
    """A row of `roughness` a penalty. `given` holds its lambda, or NaN if that is estimated."""

    roughness: Floats
    given: Floats
    active: Booleans
    """Whether each coefficient is estimated. The others are aliased, and stay at zero."""

    @classmethod
    def of(cls, design: Design, active: Booleans) -> "Penalties":
        owned = [(block, penalty) for block in design.blocks for penalty in block.penalties]
        roughness = np.zeros((len(owned), design.size))
        for row, (block, penalty) in zip(roughness, owned, strict=True):
            row[design.slices[block.label]] = penalty.roughness
        given = [np.nan if penalty.lam is None else penalty.lam for _, penalty in owned]
        return cls(roughness, np.array(given, dtype=float), active)

    def fixing(self, lams: dict[int, float]) -> "Penalties":
        given = self.given.copy()
        given[list(lams)] = list(lams.values())
        return replace(self, given=given)

    @cached_property
    def is_free(self) -> Booleans:
        return np.isnan(self.given)

    @cached_property
    def is_penalized(self) -> Booleans:
        return (self.roughness[self.given != 0] > 0).any(axis=0)

    @cached_property
    def n_unpenalized(self) -> int:
        return int((self.active & ~self.is_penalized).sum())

    def lams(self, log_lams: Floats) -> Floats:
        """Every lambda, from the logs of the free ones."""
        lams = self.given.copy()
        lams[self.is_free] = np.exp(log_lams)
        return lams

    def total(self, log_lams: Floats) -> Floats:
        return self.lams(log_lams) @ self.roughness

    def derivatives(self, log_lams: Floats) -> Floats:
        """Of `total`, a row for each free log lambda."""
        return np.exp(log_lams)[:, None] * self.roughness[self.is_free]

    def start_and_bounds(self, information: Arrow) -> tuple[Floats, Floats, Floats]:
        """Free log lambdas at which each penalty is as strong as the data, and their limits."""
        diagonal = information.diagonal()
        found = np.zeros((3, int(self.is_free.sum())))
        for column, roughness in zip(found.T, self.roughness[self.is_free], strict=True):
            informed = (roughness > 0) & (diagonal > 0)
            ratios = np.log(diagonal[informed] / roughness[informed]) if informed.any() else [0.0]
            column[:] = np.median(ratios), np.min(ratios) - REACH, np.max(ratios) + REACH
        return found[0], found[1], found[2]
