"""The derivatives of a smoothing spline along the user's own column."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Table
from splinefit.designs.marginals import like
from splinefit.errors import SplinefitError
from splinefit.formula.syntax import Name
from splinefit.inference.bands import Band
from splinefit.inference.intervals import Columns, transformed
from splinefit.prediction.smoothers.bands import band_columns
from splinefit.prediction.smoothers.model import SmoothedModel, points_in
from splinefit.prediction.smoothers.smooths import SplineSmooth
from splinefit.terms.variables import Variable, make_frame

_STEP = 1e-6


def slope_columns(
    model: SmoothedModel[SplineSmooth], table: Table, order: int, band: Band
) -> Columns:
    """`table` holds the one column that the predictor is made of."""
    (variable,) = model.design.variables
    is_column = isinstance(variable.expression, Name)
    if order == 2 and not is_column:
        raise SplinefitError(
            f"A second derivative needs the predictor to be a column, and {variable.label} is an "
            "expression. Make it a column of the data, and smooth along that."
        )
    x = points_in(model.design, make_frame([variable], table))
    whole_range = points_in(model.design, model.grid(model.smooth.df).frame)
    columns = band_columns(replace(model.smooth, derivative=order), x, band, whole_range)
    if is_column:
        return columns
    inner = _inner_slope(variable, table, model.design.ranges[variable.columns[0]])
    return transformed(columns, lambda slope: slope * inner, inner)


def _inner_slope(variable: Variable, table: Table, ends: tuple[float, float]) -> Floats:
    """Of the expression in its column, by differences that never leave the data's range."""
    (name,), (low, high) = variable.columns, ends
    x = numbers_of(table[name], name)
    step = _STEP * np.where(x == 0, high - low, np.minimum(np.abs(x), high - low))
    before = np.where(x >= low, np.maximum(x - step, low), x)
    after = np.where(x <= high, np.minimum(x + step, high), x)
    values = [
        numbers_of(variable.read(Table({name: like(table[name], at)}, len(x))), name)
        for at in (before, after)
    ]
    return (values[1] - values[0]) / (after - before)
