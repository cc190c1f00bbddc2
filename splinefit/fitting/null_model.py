"""The model with no terms, against which deviance is explained."""

from dataclasses import dataclass

import numpy as np

from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.response import weights_of, y_of
from splinefit.likelihoods import ExponentialFamily


@dataclass(frozen=True)
class Totals:
    """Over the rows that have weight."""

    n_rows: int
    weight: float
    mean: float

    @classmethod
    def of(cls, frames: Source[Table]) -> "Totals":
        def sums(frame: Table) -> tuple[int, float, float]:
            weights = weights_of(frame)
            return frame.n_rows, float(weights.sum()), float(weights @ y_of(frame))

        n_rows, weight, weighted = total(frames, sums)
        return cls(n_rows, weight, weighted / weight)

    def constant_eta(self, model: ExponentialFamily) -> float:
        """The link of the mean, or a valid value near it."""
        mean = np.array([self.mean])
        with np.errstate(all="ignore"):
            eta = model.link.link(mean)
        return float(np.where(np.isfinite(eta), eta, model.starting_eta(mean, np.ones(1)))[0])


def null_deviance(
    design: Design, frames: Source[Table], model: ExponentialFamily, totals: Totals
) -> float:
    """Of a constant beside the offset, or of the offset alone if there is no intercept, as in R."""

    def expand(constant: float, *, with_offset: bool = True) -> tuple[float, float, float]:
        def sums(frame: Table) -> tuple[float, float, float]:
            eta = constant + design.offset(frame) * with_offset
            deviance, score, weight = model.working(
                y_of(frame), eta, weights_of(frame), observed=False
            )
            return deviance, float(score.sum()), float(weight.sum())

        return total(frames, sums)

    constant = totals.constant_eta(model)
    if not design.has_intercept:
        deviance = expand(0.0)[0]
        return deviance if np.isfinite(deviance) else expand(constant, with_offset=False)[0]
    if not design.offsets:
        return expand(constant)[0]
    constant -= (
        total(frames, lambda frame: float(weights_of(frame) @ design.offset(frame))) / totals.weight
    )
    deviance, score, weight = expand(constant)
    step = score / weight if weight > 0 else 0.0
    while step * score > 1e-13 * deviance:
        trial = expand(constant + step)
        if trial[0] < deviance:
            constant, (deviance, score, weight) = constant + step, trial
            step = score / weight
        else:
            step /= 2
    return deviance
