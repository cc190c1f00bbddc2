"""The model with no terms, against which deviance is explained."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Predictor
from splinefit.designs.response import Sums, weights_of, y_of
from splinefit.fitting.passes import Predicted
from splinefit.likelihoods import Likelihood
from splinefit.records import record

_SAMPLE_SIZE = 100


@record
class Totals:
    """Over the rows that have weight."""

    n_rows: int
    weight: float
    mean: float
    constants: Floats
    """The linear predictors of a model with no terms, or nearly."""
    likelihood: Likelihood
    """With the extra parameters from which to start."""

    @classmethod
    def of(
        cls, frames: Source[Table], likelihood: Likelihood, sums: Sums | None = None
    ) -> "Totals":
        """Any `sums` are those of the `frames`, from an earlier pass."""

        def average(function: Callable[[Floats, Floats], Floats]) -> float:
            return total(frames, lambda rows: function(y_of(rows), weights_of(rows)).sum()) / n_rows

        n_rows, weight, weighted = sums or Sums.of(frames)
        mean = weighted / weight
        likelihood = likelihood.seeing(lambda: _sample(frames)).with_starting_extra(mean, average)
        constants = likelihood.constants(mean, average)
        return cls(n_rows, weight, mean, constants, likelihood.about(constants))


def _sample(frames: Source[Table]) -> Floats:
    """Evenly spaced among the sorted responses, or nearly so if they come in parts."""

    def thinned(y: Floats) -> Floats:
        places = np.linspace(0, len(y) - 1, min(len(y), _SAMPLE_SIZE))
        return np.sort(y)[places.round().astype(np.intp)]

    return frames.reduce(lambda rows: thinned(y_of(rows)), lambda a, b: thinned(np.append(a, b)))


def null_deviance(
    predictor: Predictor, rows: Predicted, likelihood: Likelihood, totals: Totals
) -> float:
    """Of a constant beside the offset, or of the offset alone if there is no intercept, as in R.

    That is for the first linear predictor. Any others stay as they are in `rows`.
    """

    def with_constant(frame: Table, eta: Floats, constant: float, with_offset: bool) -> Floats:
        return np.vstack([constant + predictor.offset(frame) * with_offset, eta[1:]])

    def deviance_at(constant: float, *, with_offset: bool = True) -> float:
        def of_chunk(frame: Table, eta: Floats) -> float:
            eta = with_constant(frame, eta, constant, with_offset)
            return float(likelihood.deviance_rows(y_of(frame), eta, weights_of(frame)).sum())

        return rows.total(of_chunk)

    def expand(constant: float) -> tuple[float, float, float]:
        def sums(frame: Table, eta: Floats) -> tuple[float, float, float]:
            eta = with_constant(frame, eta, constant, True)
            found = likelihood.working(y_of(frame), eta, weights_of(frame), observed=False)
            return found.deviance, float(found.scores[0].sum()), float(found.weights[0, 0].sum())

        return rows.total(sums)

    constant = float(totals.constants[0])
    if not predictor.has_intercept:
        deviance = deviance_at(0.0)
        return deviance if np.isfinite(deviance) else deviance_at(constant, with_offset=False)
    if not predictor.offsets and likelihood.is_deviance_comparable:
        return deviance_at(constant)
    offsets = rows.total(lambda frame, _: float(weights_of(frame) @ predictor.offset(frame)))
    constant -= offsets / totals.weight
    deviance, score, weight = expand(constant)
    step = score / weight if weight > 0 else 0.0
    while step * score > 1e-13 * abs(deviance):
        trial = expand(constant + step)
        if trial[0] < deviance:
            # Far from the fitted means the expected weight may be much too large: use the secant.
            weight = max((score - trial[1]) / step, abs(trial[1] / step) / 4)
            constant, (deviance, score, _) = constant + step, trial
            step = score / weight if weight > 0 else 0.0
        else:
            step /= 2
    return deviance if likelihood.is_deviance_comparable else deviance_at(constant)
