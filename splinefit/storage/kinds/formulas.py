"""Formulas, their expressions, and the variables that are made of those."""

from typing import Any

from splinefit.designs.response import Response
from splinefit.formula.syntax import Call, Constant, ContextCall, Factor, Formula, FormulaTerm, Name
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_distinct
from splinefit.storage.kinds.data import COLUMN
from splinefit.storage.own_code import Trial, describe_function
from splinefit.storage.schema import declare
from splinefit.terms.variables import Variable

EXPRESSION = e.one("constant", "name", "call", "context call")
VARIABLES = e.many(e.one("variable"))


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or e.LEVEL.accepts(value)


_VALUE = e.optional(e.Entry("level, or nested list of levels", _is_constant))
_FACTORS = e.many(e.one("factor"))
_CALL: dict[str, Any] = {
    "arguments": e.many(EXPRESSION),
    "options": e.many(e.pair(e.TEXT, EXPRESSION)),
    "label": e.TEXT,
}

declare("constant", Constant, value=_VALUE, label=e.TEXT)
declare("name", Name, name=e.TEXT)
declare("call", Call, function=e.TEXT, **_CALL)
declare(
    "context call",
    ContextCall,
    function=e.one("own function"),
    **_CALL,
    describe=lambda call: {"function": describe_function(call)},
)
declare("own function", name=e.TEXT)
declare("trial", Trial, call=e.one("context call"), table=e.one("table"), result=COLUMN)
declare(
    "factor", Factor, label=e.TEXT, expression=EXPRESSION, is_difference=e.optional(e.FLAG, False)
)
declare("interaction", FormulaTerm, factors=_FACTORS)
declare(
    "formula",
    Formula,
    text=e.TEXT,
    response=e.optional(e.one("factor")),
    intercept=e.FLAG,
    terms=e.many(e.one("interaction")),
    offsets=_FACTORS,
)
declare(
    "variable",
    Variable,
    expression=EXPRESSION,
    role=e.choice("number", "category", "group", "area", "cluster", "time", "position"),
    levels=e.optional(e.many(e.LEVEL)),
    check=lambda variable: require_distinct(variable.levels or ()),
)
declare(
    "response",
    Response,
    label=e.TEXT,
    outcomes=VARIABLES,
    weights=e.optional(e.one("variable")),
    event=e.optional(e.TEXT),
    weights_repeat_rows=e.FLAG,
    cluster=e.optional(e.one("variable")),
    strata=e.optional(e.one("variable")),
    weight_unit=e.optional(e.NUMBER, 1.0),
    series=e.optional(e.one("series")),
    follow_up=e.optional(e.one("follow-up")),
    check=lambda response: require(len(response.outcomes) in (1, 2), "the response"),
)
