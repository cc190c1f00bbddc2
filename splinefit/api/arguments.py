"""Checks of what users pass to the public functions."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from splinefit.data.columns import Table
from splinefit.data.frames import column_names, is_dask, read_column, read_table, row_index
from splinefit.data.partitions import partitioned_tables
from splinefit.data.source import InMemory, Source
from splinefit.errors import SplinefitError, counted, suggestion
from splinefit.formula import parse_expression
from splinefit.formula.syntax import Expression, Name

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

GIVEN_WEIGHTS = "(weights)"
"""The name under which weights that are not a column of the data join its columns."""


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
        columns[GIVEN_WEIGHTS] = read_column(_aligned(weights, row_index(data)), "weights")
    return Table({name: column.owned() for name, column in columns.items()}, table.n_rows)


def _aligned(weights: Any, index: "pd.Index[Any]") -> Any:
    """A Series is matched to the rows by its labels, and anything else by position."""
    if isinstance(weights, pd.Series) and not weights.index.equals(index):
        if not (weights.index.is_unique and index.isin(weights.index).all()):
            raise SplinefitError(
                "weights is a Series whose index does not match that of the data. Give it the "
                "same index, or match the rows by position with .to_numpy()."
            )
        return weights.reindex(index)
    if np.shape(weights) != (len(index),):
        raise SplinefitError(
            f"weights must be a column's name, or one number for each of "
            f"{counted(len(index), 'row')}, but its shape is {np.shape(weights)}."
        )
    return weights
