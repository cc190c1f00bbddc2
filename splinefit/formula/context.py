"""The Python values that ``context=`` gives, as constants of a formula."""

import datetime
import itertools
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from splinefit.data.decimals import python_number
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import MAX_VALUES, require_short
from splinefit.formula.syntax import Value


def neighbour_pairs(neighbours: Mapping[Any, Any]) -> Value:
    """Each area with its neighbours, which may be a set, or the keys of a dict as in a graph."""
    if isinstance(inner := neighbours.get("nb"), Mapping) and len(neighbours) == 1:
        neighbours = inner
    pairs = []
    for area, others in neighbours.items():
        is_unordered = isinstance(others, Set | Mapping)
        listed = plain_value(sorted(others, key=str) if is_unordered else others, depth=1)
        pairs.append((plain_value(area, 2), listed if isinstance(listed, tuple) else (listed,)))
    return tuple(pairs)


def plain_value(value: object, depth: int = 0) -> Value:
    """A value from the context as plain data, which no later change to the original can reach."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = python_number(value.flat[0]) if value.dtype.kind == "f" else value.item()
    if isinstance(value, int) and abs(value) > 2**63:
        raise SplinefitError("The number is too large.")
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, pd.Series | pd.Index) and value.dtype.kind == "f":
        value = value.to_numpy()  # which keeps single precision
    if isinstance(value, list | tuple | range | np.ndarray | pd.Series | pd.Index) and depth < 2:
        items = list(itertools.islice(value, MAX_VALUES + 1))
        require_short(len(items))
        return tuple(plain_value(item, depth + 1) for item in items)
    raise SplinefitError(
        f"A {type(value).__name__} cannot be a value in a formula. Give a number, text or a list."
    )
