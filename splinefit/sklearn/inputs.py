"""From scikit-learn's ``X`` to named columns and the terms of a formula."""

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.frames import read_table
from splinefit.errors import SplinefitError, counted
from splinefit.formula.parser import read_formula
from splinefit.formula.spelling import written_name

_FEWEST_FOR_A_CURVE = 5
"""Distinct values. With fewer, a number enters as a straight line."""
_USUAL_K = 10


def read_features(estimator: Any, X: Any, *, reset: bool) -> dict[str, Any]:
    """The columns by name. A frame keeps its types, and an array must hold numbers."""
    if not reset:
        check_is_fitted(estimator)
    if nw.dependencies.is_into_dataframe(X):
        frame: Any = X if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True)
        # Every version of scikit-learn can read the names of a pandas frame, but not of others.
        header = pd.DataFrame(np.empty((1, frame.shape[1])), columns=frame.columns)
        validate_data(estimator, header, reset=reset, skip_check_array=True)
        columns = [
            frame.iloc[:, j] if frame is X else frame[:, j].to_native()
            for j in range(frame.shape[1])
        ]
    else:
        least = 2 if reset else 1
        values = validate_data(
            estimator, X, reset=reset, ensure_all_finite=False, ensure_min_samples=least
        )
        columns = list(values.T)
    return dict(zip(feature_names(estimator), columns, strict=True))


def feature_names(estimator: Any) -> list[str]:
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """A weight for each row: by position, as everywhere in scikit-learn, even from a Series."""
    if sample_weight is None:
        return None
    if np.asarray(sample_weight).ndim == 0:
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype="float64", input_name="sample_weight"
    )
    return weights


def require_complete(features: dict[str, Any], names: Iterable[str]) -> None:
    """An estimator owes an answer for every row, so it cannot drop any, as `gam` does."""
    for name, column in read_table(features, [n for n in names if n in features]).columns.items():
        if n_missing := int(column.missing().sum()):
            raise SplinefitError(
                f"Column {name!r} is missing (NaN) in {counted(n_missing, 'row')}. Drop those "
                "rows, or put an imputer before this step."
            )


def answered(values: Floats) -> Floats:
    """`values`, unless the formula made some complete row missing."""
    if n_rows := int(np.isnan(values).any(axis=tuple(range(1, values.ndim))).sum()):
        raise SplinefitError(
            f"The formula has no value in {counted(n_rows, 'row')}, as when one is outside the "
            "bins of cut(). Widen the outer edges to -Inf and Inf, or drop those rows."
        )
    return values


def right_side(formula: str | None, features: dict[str, Any], *, smooth: bool = True) -> str:
    """The user's terms, or else a term for each column that varies."""
    if formula is not None:
        left, right = read_formula(formula)
        if left is not None:
            raise SplinefitError(
                f"formula= has only the terms, since the response is y. Write {right.label!r}."
            )
        return right.label
    require_complete(features, features)
    return _default_terms(read_table(features, features), smooth)


def _default_terms(table: Table, smooth: bool) -> str:
    """On few rows the curves are made smaller, so that there are two rows to a coefficient."""
    n_distinct = {name: _count_distinct(column) for name, column in table.columns.items()}
    varying = [name for name in table.columns if n_distinct[name] > 1]
    factors = [name for name in varying if isinstance(table[name], Labels)]
    curved = [n for n in varying if n not in factors and n_distinct[n] >= _FEWEST_FOR_A_CURVE]
    n_linear = 1 + sum(n_distinct[name] - 1 if name in factors else 1 for name in varying)
    k = 2 + (table.n_rows // 2 - n_linear) // max(len(curved), 1)

    def term(name: str) -> str:
        x, own_k = written_name(name), min(k, n_distinct[name])
        if name not in curved or k < 3:
            return x
        if not smooth:
            return f"ns({x}, df={min(own_k - 1, 4)})"
        return f"s({x})" if k >= _USUAL_K else f"s({x}, k={own_k})"

    return " + ".join(map(term, varying)) or "1"


def _count_distinct(column: Column) -> int:
    return len(np.unique(column.codes if isinstance(column, Labels) else column.values))
