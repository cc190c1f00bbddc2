"""Checks of what users pass to the public functions."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from splinefit.bases.options import flag, is_number
from splinefit.data.columns import Column, Table
from splinefit.data.frames import column_names, is_dask, read_column, read_table, row_index
from splinefit.data.partitions import partitioned_tables
from splinefit.data.source import InMemory, Source
from splinefit.designs.smooth_options import SmoothSettings
from splinefit.errors import SplinefitError, counted, require_choice, suggestion
from splinefit.fitting.criteria import METHODS
from splinefit.fitting.solver import Selection
from splinefit.formula import parse_expression
from splinefit.formula.syntax import Expression, Name
from splinefit.results.model import GIVEN_WEIGHTS

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class UnknownOptionError(SplinefitError, TypeError):
    """A keyword that the function does not have."""


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse an unknown keyword with the nearest known one."""
    names = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name in kwargs:
            if name not in names:
                raise UnknownOptionError(
                    f"{function.__name__}() has no option {name!r}. {suggestion(name, names)}"
                )
        return function(*args, **kwargs)

    return checked


def selection(method: str, gamma: float) -> Selection:
    method = "GCV" if method == "GCV.Cp" else method  # mgcv's name for it
    require_choice("method", method, METHODS)
    if not (is_number(gamma) and gamma > 0):
        raise SplinefitError(f"gamma must be a number above 0, such as 1.4, not {gamma!r}.")
    return Selection(method, float(gamma))


def smooth_settings(select: bool, knots: Mapping[str, Any] | None) -> SmoothSettings:
    if not isinstance(knots, Mapping | None):
        raise SplinefitError('knots must be a dict by variable, such as {"age": [20, 40, 60, 80]}.')
    by_name = {str(name): tuple(np.ravel(given).tolist()) for name, given in (knots or {}).items()}
    return SmoothSettings(flag("select", select), by_name)


def generator(seed: Any) -> np.random.Generator:
    """Without None, with which the same call would give different answers."""
    if isinstance(seed, np.random.Generator):
        return seed
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise SplinefitError(
            f"seed must be a whole number from 0, or a NumPy Generator, not {seed!r}."
        )
    return np.random.default_rng(int(seed))


def derivative_order(order: object) -> int:
    if not (is_number(order) and order in (1, 2)):
        raise SplinefitError(f"order must be 1 or 2, not {order!r}.")
    return int(order)


def weights_expression(
    weights: object, data: object, context: Mapping[str, object] | None
) -> Expression | None:
    """From a column's name, an expression of columns, or values."""
    if not isinstance(weights, str):
        return None if weights is None else Name(GIVEN_WEIGHTS)
    names = column_names(data)
    return Name(weights) if weights in names else parse_expression(weights, names, context)


def training_source(
    data: Any, names: Iterable[str], weights: Any = None
) -> tuple[Source[Table], "pd.Index[Any] | None"]:
    """These columns of any data, and the index of the rows if they are in memory."""
    if not is_dask(data):
        return InMemory(training_table(data, names, weights)), row_index(data)
    if not (weights is None or isinstance(weights, str)):
        if not hasattr(weights, "map_partitions"):
            raise SplinefitError(
                "With a Dask DataFrame, weights must be a column's name, an expression of columns "
                f"or a Dask Series, not {type(weights).__name__}."
            )
        data = data.assign(**{GIVEN_WEIGHTS: weights})
    return partitioned_tables(data, list(names)), None


def training_table(data: object, names: Iterable[str], weights: object = None) -> Table:
    """A copy of these columns, so that a fit stays as it is when the user's data change."""
    are_given = not (weights is None or isinstance(weights, str))
    table = read_table(data, [name for name in names if not (are_given and name == GIVEN_WEIGHTS)])
    columns = dict(table.columns)
    if are_given:
        columns[GIVEN_WEIGHTS] = given_column("weights", weights, data)
    return Table({name: column.owned() for name, column in columns.items()}, table.n_rows)


def given_column(option: str, values: Any, data: object) -> Column:
    """A value for each row. A Series is matched by its labels, and anything else by position."""
    index = row_index(data)
    if isinstance(values, pd.Series) and not values.index.equals(index):
        if not (values.index.is_unique and index.isin(values.index).all()):
            raise SplinefitError(
                f"{option} is a Series whose index does not match that of the data. Give it the "
                "same index, or match the rows by position with .to_numpy()."
            )
        values = values.reindex(index)
    if np.shape(values) != (len(index),):
        raise SplinefitError(
            f"{option} must be a column's name, or one value for each of "
            f"{counted(len(index), 'row')}, but its shape is {np.shape(values)}."
        )
    return read_column(values, option)
