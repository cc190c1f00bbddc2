"""The Python values that ``context=`` gives, as constants of a formula."""

import datetime
import itertools
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from splinefit.arrays import Floats
from splinefit.data.decimals import python_number
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import MAX_VALUES, require_short
from splinefit.formula.syntax import Value, as_tuple

EXTRAS = "<extras>"
"""The function of a ``list(...)`` within ``xt=``, whose items keep their names."""
EXTRA_NAMES = ("bs", "nb", "polys", "penalty", "max.knots", "seed")


def extra_value(name: str, value: object) -> Value:
    """An item of ``xt=``. A dict becomes its pairs, which is how `refit` hands it back."""
    if _is_pairs(value):
        return value  # type: ignore[return-value]
    if name == "penalty":
        return _penalty_pairs(value)
    if not isinstance(value, Mapping):
        return plain_value(value)
    if not name and value and all(key in EXTRA_NAMES for key in value):
        return tuple((key, extra_value(key, item)) for key, item in value.items())
    return _neighbour_pairs(_touching(value) if name == "polys" else value)


def _is_pairs(value: object) -> bool:
    return type(value) is tuple and _is_plain(value, depth=5)


def _is_plain(value: object, depth: int) -> bool:
    if type(value) is tuple:
        return depth > 0 and all(_is_plain(item, depth - 1) for item in value)
    return value is None or type(value) in (bool, int, float, str)


def _neighbour_pairs(neighbours: Mapping[Any, Any]) -> Value:
    """Each area with its neighbours, which may be a set, or the keys of a dict as in a graph."""
    pairs = []
    for area, others in neighbours.items():
        is_unordered = isinstance(others, Set | Mapping)
        listed = plain_value(sorted(others, key=str) if is_unordered else others, depth=1)
        pairs.append((plain_value(area, 2), as_tuple(listed)))
    return tuple(pairs)


def _touching(polygons: Mapping[Any, Any]) -> dict[Any, set[Any]]:
    """As in mgcv, areas are neighbours if they share a vertex. A row of NaN parts two loops."""
    owners = defaultdict(set)
    for area, polygon in polygons.items():
        vertices = _matrix(polygon)
        if vertices is None or vertices.shape[1] != 2:
            raise SplinefitError(f"The polygon of {area!r} must be numbers, with a row a vertex.")
        for x, y in vertices[~np.isnan(vertices).any(axis=1)].tolist():
            owners[x, y].add(area)
    neighbours: dict[Any, set[Any]] = {area: set() for area in polygons}
    for areas in owners.values():
        for area in areas:
            neighbours[area] |= areas - {area}
    return neighbours


def _penalty_pairs(penalty: Any) -> Value:
    """Each area with the entries of its row that are not zero. Unnamed areas are None."""
    if isinstance(penalty, pd.DataFrame):
        if not penalty.index.is_unique or set(penalty.index) != set(penalty.columns):
            raise SplinefitError("The penalty's index and columns must both name each area once.")
        penalty = penalty[penalty.index]
    matrix = _matrix(penalty.toarray() if sparse.issparse(penalty) else penalty)
    if matrix is None or len(matrix) != matrix.shape[1] or not np.isfinite(matrix).all():
        raise SplinefitError("The penalty must be a square DataFrame or array of finite numbers.")
    areas = penalty.index if isinstance(penalty, pd.DataFrame) else [None] * len(matrix)
    return tuple(
        (plain_value(area, 2), tuple((int(j), float(row[j])) for j in np.flatnonzero(row)))
        for area, row in zip(areas, matrix, strict=True)
    )


def _matrix(value: object) -> Floats | None:
    try:
        matrix = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return None
    return matrix if matrix.ndim == 2 else None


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
