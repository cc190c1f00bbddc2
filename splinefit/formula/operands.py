"""What a row-wise function is given: a column with its label. A constant is a column of one row."""

import math
from collections.abc import Callable
from dataclasses import field

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Labels, Level, Logicals, Numbers
from splinefit.data.levels import as_labels, as_level, labels_from
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import Signature, flattened
from splinefit.formula.syntax import Value
from splinefit.records import record, value_record


@record
class Operand:
    """`undefined` marks rows that are missing because a function had no value, as log(-1)."""

    label: str
    column: Column
    undefined: Booleans | np.bool_ = np.False_

    @property
    def numbers(self) -> Floats:
        return numbers_of(self.column, self.label)

    @property
    def labels(self) -> Labels:
        return as_labels(self.column)


@value_record
class RowFunction:
    """`apply` takes the operands, then the settings by name.

    A function that `can_be_undefined` fails where it makes NaN of values that were there. For the
    others, such as ``cut``, a missing result is an answer.
    """

    apply: Callable[..., Column]
    signature: Signature = field(default_factory=Signature)
    can_be_undefined: bool = False


def column_of(value: Value) -> Column:
    items = flattened(value)
    if not items:
        raise SplinefitError(
            "NULL or an empty list cannot be used as a value. NA is a missing one."
        )
    if any(isinstance(item, str) for item in items):
        return labels_from(np.arange(len(items)), [as_level(item) for item in items])
    kind = Logicals if all(isinstance(item, bool) for item in items) else Numbers
    return kind(np.array(items, dtype=float))


def value_of(column: Column) -> Value:
    """The column as a constant: one value, or a tuple of several."""
    items: list[Level]
    if isinstance(column, Labels):
        items = [column.levels[code] if code >= 0 else math.nan for code in column.codes]
    else:
        whole = bool if isinstance(column, Logicals) else int
        items = [
            whole(x) if x.is_integer() and abs(x) < 2**53 else x for x in column.values.tolist()
        ]
    return items[0] if len(items) == 1 else tuple(items)
