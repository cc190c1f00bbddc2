"""Learning what an expression needs of the data, once, so that each row then stands alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from splinefit.data.chunks import add
from splinefit.data.columns import Column, Dates, Labels, Logicals, Table
from splinefit.data.levels import as_labels, levels_of
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, about, listing, note, suggestion, warn
from splinefit.formula.arguments import (
    flattened,
    require_short,
    settings_of,
    side_by_side,
    whole_setting,
)
from splinefit.formula.categories import CATEGORIES
from splinefit.formula.entries import LAGS, frozen_lags
from splinefit.formula.evaluation import (
    COLUMN,
    ROW_FUNCTIONS,
    call_safely,
    fold,
    operand_of,
    result_of,
)
from splinefit.formula.factors import as_factor, with_levels
from splinefit.formula.learners import LEARNERS, position_of
from splinefit.formula.operands import value_of
from splinefit.formula.sequences import SEQUENCES
from splinefit.formula.syntax import Call, Constant, ContextCall, Expression, Name, label_of
from splinefit.formula.variable import Variable


def freeze(expression: Expression, source: Source[Table]) -> Expression:
    """The expression with its state learned and its constant parts worked out, innermost first.

    Labels are kept. A term function such as ``ns`` stays a call, with frozen arguments.
    """
    if isinstance(expression, Constant | Name):
        return expression
    call = replace(
        expression,
        arguments=_frozen_arguments(expression, source),
        options=tuple((name, freeze(inner, source)) for name, inner in expression.options),
    )
    with about(call.label), np.errstate(all="ignore"):
        if call.function in ("[", "[,]") and not isinstance(expression.arguments[0], Call):
            note("Subscripts count from 1, as in R, for what comes from context= too.")
        if isinstance(call, ContextCall):
            return _frozen_context_call(call, source)
        return replace(_frozen_call(call, source), label=call.label)


def _frozen_arguments(call: Call | ContextCall, source: Source[Table]) -> tuple[Expression, ...]:
    """A list is refused as soon as it is too long, before the rest of it is made."""
    frozen, n_values = [], 0
    for inner in call.arguments:
        frozen.append(last := freeze(inner, source))
        if isinstance(call, Call) and call.function in SEQUENCES and isinstance(last, Constant):
            n_values += len(flattened(last.value))
            with about(call.label):
                require_short(n_values)
    return tuple(frozen)


def _frozen_call(call: Call, source: Source[Table]) -> Constant | Call | ContextCall:
    values = [inner.value for inner in call.arguments if isinstance(inner, Constant)]
    varying = [inner for inner in call.arguments if not isinstance(inner, Constant)]
    if call.function in LEARNERS:
        learn, _ = LEARNERS[call.function]
        return learn(*(Variable(inner, source) for inner in call.arguments), **settings_of(call))
    if call.function == ":" and not values and all(_is_factor(x, source) for x in varying):
        options = ("sep", Constant(":")), ("lex.order", Constant(True))
        return with_levels(replace(call, function="interaction", options=options), source)
    if call.function in SEQUENCES:
        if varying:
            raise SplinefitError(
                f"A list is made of constants, but {label_of(varying[0])} varies by row."
            )
        make, _ = SEQUENCES[call.function]
        return Constant(make(*values, **settings_of(call)))
    if call.function == "[,]":
        return _column(call)
    if call.function not in ROW_FUNCTIONS:
        return _frozen_term(call, source)
    # The formulas of models saved by 0.1 tell NumPy's round from R's only by the label.
    if call.function == "round" and not call.label.startswith(("np.", "numpy.")):
        call = replace(call, function="<round>")
    if call.function == "clip" and any(len(flattened(x)) > 1 for x in settings_of(call).values()):
        raise SplinefitError("Each limit is one number, as in np.clip(x, 0, 1).")
    if not varying and call.function not in CATEGORIES:
        return Constant(fold(call))
    if call.function in ("==", "!=", "%in%"):
        _check_text_is_present(call, source)
    return with_levels(call, source)


def _is_factor(expression: Expression, source: Source[Table]) -> bool:
    x = Variable(expression, source)
    return x.holds(Labels) or x.holds(Logicals)


def _frozen_term(call: Call, source: Source[Table]) -> Call:
    if call.function == LAGS:
        return frozen_lags(call, source)
    if call.function == "C" and call.arguments and not isinstance(call.arguments[0], Constant):
        factor = as_factor(Variable(call.arguments[0], source))
        return replace(call, arguments=(factor.expression, *call.arguments[1:]))
    return call


def _column(call: Call) -> Call | ContextCall:
    """``x[, j]``, as in scale(x)[, 1]."""
    columns, number = side_by_side(call.arguments[0]), settings_of(call).get("j")
    column = columns[whole_setting("The column", number, 1, len(columns)) - 1]
    if isinstance(column, Constant | Name):
        raise SplinefitError(f"{label_of(column)} has no columns. Leave out the comma.")
    return column


def _check_text_is_present(call: Call, source: Source[Table]) -> None:
    """A misspelt level would compare as false in every row, without a word."""
    sides = [*call.arguments, *(inner for _, inner in call.options)]
    items = [item for side in sides if isinstance(side, Constant) for item in flattened(side.value)]
    if not (texts := [item for item in items if isinstance(item, str)]):
        return
    x = Variable(next(side for side in sides if not isinstance(side, Constant)), source)
    if x.holds(Dates):
        return
    levels = levels_of(x.columns)
    if absent := [text for text in texts if position_of(text, levels) is None]:
        warn(f"{x.label} is never {listing(absent)}. {suggestion(absent[0], levels)}")


def _frozen_context_call(call: ContextCall, source: Source[Table]) -> Expression:
    inputs = [*call.arguments, *(inner for _, inner in call.options)]
    values = [inner.value for inner in inputs if isinstance(inner, Constant)]
    if len(values) == len(inputs):
        result = call_safely(call, values)
        require_short(result.size)
        return Constant(
            tuple(result.ravel().tolist()) if result.ndim else result.item(), call.label
        )
    n_columns = source.reduce(partial(_count_columns, call), max)
    if not n_columns:
        return _row_wise(call, source)
    require_short(n_columns)
    columns = []
    for number in range(1, n_columns + 1):
        label = f"{call.label}[{number}]" if n_columns > 1 else call.label
        picked = replace(call, options=(*call.options, (COLUMN, Constant(number))), label=label)
        columns.append(_row_wise(picked, source))
    return Call("cbind", tuple(columns), label=call.label) if n_columns > 1 else columns[0]


def _count_columns(call: ContextCall, table: Table) -> int:
    """Of the matrix that the function returns, or 0 if it returns none."""
    result, rows, _ = result_of(call, _sample_of(table))
    return int(result.shape[1]) if result.ndim == 2 and len(result) == len(rows) else 0


def _sample_of(table: Table) -> Table:
    return table.take(slice(None, None, max(table.n_rows // 1000, 1)))


def _row_wise(call: ContextCall, source: Source[Table]) -> Expression:
    n_dependent, n_text, n_logical = source.reduce(partial(_try_on_sample, call), add)
    if n_dependent:
        raise SplinefitError(
            "The function's value in a row depends on the other rows, so predictions would be "
            "wrong. Pass it what it needs, as in f(x, mean(x)), or make the result a column."
        )
    # Terms are planned without rows, when the function is not called, so its kind is kept here.
    if n_text or n_logical:
        return Call("<labels>" if n_text else "as.logical", (call,), label=call.label)
    return call


def _try_on_sample(call: ContextCall, table: Table) -> tuple[int, int, int]:
    """Whether rows get other values alone than among others, and if they are text or logical."""
    sample = _sample_of(table)
    together = operand_of(call, sample).column
    is_row_wise = all(
        _agree(operand_of(call, sample.take(rows)).column, together.take(rows))
        for rows in (slice(0, 1), slice(-1, None), slice(None, None, -2))
    )
    return not is_row_wise, isinstance(together, Labels), isinstance(together, Logicals)


def _agree(first: Column, second: Column) -> bool:
    if isinstance(first, Labels) or isinstance(second, Labels):
        return value_of(as_labels(first)) == value_of(as_labels(second))
    return np.allclose(first.values, second.values, rtol=1e-9, atol=0, equal_nan=True)
