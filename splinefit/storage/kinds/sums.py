"""Matrices, lags, and the part of a term that sums over them."""

import math
from typing import Any

from splinefit.data.matrices import Lagged, Matrix
from splinefit.formula.entries import entries_in
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_shapes, require_within
from splinefit.storage.kinds.bases import check_numeric
from splinefit.storage.kinds.formulas import VARIABLES
from splinefit.storage.schema import declare
from splinefit.terms.functional.sums import Argument, Summed
from splinefit.terms.limits import MOST_COEFFICIENTS
from splinefit.terms.parts import Curve, Linear


def _check_lagged(column: Lagged) -> None:
    require({values.shape for values in column.past.values()} == {column.values.shape}, "the lags")


def _check_argument(argument: Argument) -> None:
    is_fixed = argument.row is not None
    require(argument.width and is_fixed != bool(argument.entries), "a matrix")
    require(is_fixed == (argument.quartiles is None), "a matrix")
    require_shapes(argument, {"q": 5}, quartiles="q")
    for entry in entries_in(variable.expression for variable in argument.entries):
        require(entry.at >= 0 and (entry.clock or entry.at < entry.width), "a matrix")


def _build_summed(saved: Any) -> Summed:
    summand, arguments = saved.summand, saved.arguments
    require(all(isinstance(own, Curve | Linear) for own in summand), "a sum")
    require(summand and isinstance(summand[0], Curve), "a sum")
    require_within(math.prod(own.size for own in summand), 2 * MOST_COEFFICIENTS, "coefficients")
    require(len({own.width for own in arguments}) == 1, "the widths of matrices")
    keys = {variable.key for own in summand for variable in own.variables}
    require(keys == {own.variable.key for own in arguments}, "the variables of a sum")
    check_numeric(part := Summed.of(summand, arguments))
    return part


declare("matrix", Matrix, values=e.floats("n"), entries=e.floats("nm"))
declare(
    "lagged numbers",
    Lagged,
    values=e.floats("n"),
    exact=e.optional(e.integers("n")),
    past=e.by_name(e.floats("n")),
    check=_check_lagged,
)
declare(
    "summed argument",
    Argument,
    name=e.TEXT,
    entries=VARIABLES,
    row=e.optional(e.finite("m")),
    quartiles=e.optional(e.finite("q")),
    is_column=e.FLAG,
    check=_check_argument,
)
declare(
    "summed part",
    Summed,
    summand=e.many(e.some("part")),
    arguments=e.many(e.one("summed argument")),
    build=_build_summed,
)
