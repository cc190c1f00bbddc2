"""Effects per unit, per chosen step or per standard deviation."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import add
from splinefit.data.columns import Table
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.prediction.averages.population import Population, usual_weights, weights_of_rows
from splinefit.prediction.reference_grid import Axis, ReferenceGrid
from splinefit.records import value_record

_PROBES = 23
_ROUNDING = 1e-8


@value_record
class Step:
    """A change in a number, or in days for dates."""

    size: float
    is_sd: bool = False


def standard_deviation(model: FittedModel, name: str) -> float:
    """In the training rows, each of which counts for as many as it stands for."""
    marginal, weights = model.marginals[name], usual_weights(model)
    centre = stored(marginal.typical())[0]

    def moments(x: Floats, counts: Floats) -> Floats:
        return np.array([len(x), counts.sum(), counts @ (x - centre), counts @ (x - centre) ** 2])

    def of_part(table: Table) -> Floats:
        return moments(stored(table[name]), weights_of_rows(table))

    if model.training is not None:
        n_rows, total, first, second = Population.of_training(model, weights).rows.reduce(
            of_part, add
        )
    elif marginal.n_distinct == len(marginal.values) and model.response.weights is weights is None:
        n_rows, total, first, second = moments(stored(marginal.values), 1.0 * marginal.counts)
    else:
        raise SplinefitError(
            f"The standard deviation of {name} needs the training rows, and this model was saved "
            f"without them. Give the step, as in per={{{name!r}: data[{name!r}].std()}}."
        )
    count = n_rows if model.specification.sampling.is_survey or total <= 1 else total
    return float(np.sqrt((second / total - (first / total) ** 2) * count / (count - 1)))


def is_straight(grid: ReferenceGrid, row: Table, axis: Axis) -> bool:
    """Whether the model makes a step the same wherever it starts, and not just this fit of it."""
    x = stored(axis.marginal.grid(_PROBES))
    x[1:-1] += (x[1] - x[0]) * np.sin(np.arange(_PROBES - 2)) / 3  # uneven, to miss no cycle
    found = grid.as_fitted(axis.through(row, x))
    slopes = np.diff(np.column_stack([found.values, found.root]), axis=0) / np.diff(x)[:, None]
    return bool(np.ptp(slopes, axis=0).max() <= _ROUNDING * np.abs(slopes).max())
