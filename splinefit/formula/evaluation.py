"""The value of a frozen expression in each row of a table."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from splinefit.arrays import Booleans, Integers
from splinefit.data.columns import Column, Labels, Logicals, Numbers, Table
from splinefit.data.matrices import refuse_matrix
from splinefit.errors import SplinefitError, about, counted, suggestion
from splinefit.formula.arguments import flattened, settings_of
from splinefit.formula.arithmetic import ARITHMETIC
from splinefit.formula.categories import CATEGORIES
from splinefit.formula.entries import ENTRY, Entry
from splinefit.formula.logic import LOGIC
from splinefit.formula.operands import Operand, column_of, value_of
from splinefit.formula.syntax import Call, Constant, ContextCall, Expression, Name, Value, label_of
from splinefit.formula.text import TEXT

ROW_FUNCTIONS = ARITHMETIC | LOGIC | CATEGORIES | TEXT
COLUMN = "<column>"
"""The option of a `ContextCall` that picks one of the columns of its result, counted from 1."""


def evaluate(expression: Expression, table: Table) -> Column:
    """The column that a frozen expression makes of `table`. It is finite wherever it is present."""
    result = operand_of(expression, table)
    column = _filling(result.column, table.n_rows)
    infinite = np.False_ if isinstance(column, Labels) else np.isinf(column.values)
    if np.count_nonzero(infinite) or np.count_nonzero(result.undefined):
        n_rows = np.count_nonzero(np.broadcast_to(infinite | result.undefined, table.n_rows))
        if n_rows:
            cause = "infinite" if isinstance(expression, Name) else "infinite or undefined"
            raise SplinefitError(
                f"{result.label} is {cause} in {counted(int(n_rows), 'row')}. Leave such rows "
                "out, or use a transformation that is finite for all the values."
            )
    return column


def _filling(column: Column, n_rows: int) -> Column:
    """A constant repeated for each row, or any other column as it is."""
    return column if len(column) == n_rows else column.take(np.zeros(n_rows, dtype=np.intp))


def fold(call: Call) -> Value:
    """The value of a row-wise function of constants, which may be lists of one length."""
    operands = [
        Operand(label_of(argument), column_of(argument.value))
        for argument in call.arguments
        if isinstance(argument, Constant)
    ]
    if len({len(operand.column) for operand in operands} - {1}) > 1:
        raise SplinefitError(f"The lists in {call.label} differ in length.")
    result = _applied(call, operands)
    if result.undefined.any():
        raise SplinefitError(f"{call.label} is undefined.")
    return value_of(result.column)


def operand_of(expression: Expression, table: Table) -> Operand:
    """An intermediate result, which may still be infinite or undefined."""
    label = label_of(expression)
    if isinstance(expression, Name):
        if label not in table.columns:
            raise SplinefitError(
                f"There is no column {label!r}. {suggestion(label, table.columns)}"
            )
        refuse_matrix(table[label], label)
        return Operand(label, table[label])
    if isinstance(expression, Constant):
        if (n_values := len(flattened(expression.value))) > 1:
            raise SplinefitError(
                f"{label} is a list of {n_values:,} values, where one value or a column is "
                "needed. Values that vary by row belong in the data, and %in% looks in a list."
            )
        return Operand(label, column_of(expression.value))
    if isinstance(expression, ContextCall):
        return _called(expression, table)
    if expression.function == ENTRY:
        return Operand(label, Entry.of(expression).read(table))
    if expression.function not in ROW_FUNCTIONS:
        raise SplinefitError(f"{label} does not give one value a row, so it cannot be used here.")
    return _applied(expression, [operand_of(inner, table) for inner in expression.arguments])


def _applied(call: Call, operands: list[Operand]) -> Operand:
    function = ROW_FUNCTIONS[call.function]
    with about(call.label), np.errstate(all="ignore"):
        column = function.apply(*operands, **settings_of(call))
    if call.function == "ifelse":  # the branch that is not taken may be undefined
        test, yes, no = operands
        taken = np.where(test.numbers != 0, yes.undefined, no.undefined)
        return Operand(call.label, column, np.where(test.column.missing(), test.undefined, taken))
    return _traced(call.label, column, operands, function.can_be_undefined)


def _traced(label: str, column: Column, operands: list[Operand], can_be_undefined: bool) -> Operand:
    """The result, with the rows that are missing for a reason other than missing data."""
    missing = column.missing()
    if not missing.any():
        return Operand(label, column)
    undefined = _any(operand.undefined for operand in operands)
    if can_be_undefined:
        undefined = undefined | ~_any(operand.column.missing() for operand in operands)
    return Operand(label, column, missing & undefined)


def _any(masks: Iterable[Booleans | np.bool_]) -> Booleans | np.bool_:
    return reduce(operator.or_, masks, np.False_)


def _called(call: ContextCall, table: Table) -> Operand:
    options = dict(call.options)
    column = options.pop(COLUMN, Constant(None))
    result, rows, operands = result_of(replace(call, options=tuple(options.items())), table)
    n_columns = result.shape[1] if result.ndim == 2 and len(result) == len(rows) else 0
    if isinstance(column, Constant) and column.value in range(1, n_columns + 1):
        result = result[:, cast(int, column.value) - 1]
    if result.shape != rows.shape:
        raise SplinefitError(
            f"{call.label} must return one value a row, or the same columns for every row, but for "
            f"{counted(len(rows), 'row')} it returned an array of shape {result.shape}."
        )
    return _traced(call.label, _spread(result, rows, table.n_rows), operands, True)


def result_of(call: ContextCall, table: Table) -> tuple[NDArray[Any], Integers, list[Operand]]:
    """What the user's function returns for the complete rows, those rows, and its operands.

    It sees copies of the rows, and constants as they are.
    """
    inputs = [*call.arguments, *(value for _, value in call.options)]
    operands = {node: operand_of(node, table) for node in inputs if not isinstance(node, Constant)}
    missing = _any(operand.column.missing() for operand in operands.values())
    rows = np.flatnonzero(~np.broadcast_to(missing, table.n_rows))

    def given(node: Expression) -> Any:
        if isinstance(node, Constant):
            return node.value
        return _array_of(_filling(operands[node].column, table.n_rows).take(rows))

    result = call_safely(call, [given(node) for node in inputs]) if len(rows) else np.empty(0)
    return result, rows, list(operands.values())


def call_safely(call: ContextCall, inputs: list[Any]) -> NDArray[Any]:
    """What the user's function returns for its arguments followed by its options' values."""
    n_arguments = len(call.arguments)
    options = dict(zip((name for name, _ in call.options), inputs[n_arguments:], strict=True))
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(call.function(*inputs[:n_arguments], **options))
        is_text = result.dtype.kind in "OU" and all(isinstance(x, str) for x in result.flat)
        if is_text or result.dtype.kind == "b":
            return result.astype(str) if is_text else result
        return result.astype(float, casting="unsafe" if result.dtype == object else "same_kind")
    except Exception as error:
        raise SplinefitError(f"{call.label} failed: {type(error).__name__}: {error}") from error


def _array_of(column: Column) -> NDArray[Any]:
    if isinstance(column, Labels):
        return np.array(column.levels, dtype=object)[column.codes]
    return column.values == 1 if isinstance(column, Logicals) else column.values


def _spread(result: NDArray[Any], rows: Integers, n_rows: int) -> Column:
    """A column that has `result` in `rows`, and is missing elsewhere."""
    if result.dtype.kind == "U":
        codes = np.full(n_rows, -1)
        levels, codes[rows] = np.unique(result, return_inverse=True)
        return Labels(codes, tuple(levels.tolist()))
    values = np.full(n_rows, np.nan)
    values[rows] = result
    return Logicals(values) if result.dtype.kind == "b" else Numbers(values)
