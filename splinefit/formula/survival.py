"""``Surv()`` and ``strata()``, which say which rows are compared and have no coefficients."""

from splinefit.formula.syntax import Call, Expression, Factor, Formula, FormulaTerm

SURV, STRATA = "Surv", "strata"


def is_call(expression: Expression, function: str) -> bool:
    return isinstance(expression, Call) and expression.function == function


def has_times(formula: Formula) -> bool:
    return formula.response is not None and is_call(formula.response.expression, SURV)


def time_of(formula: Formula) -> Expression | None:
    """The time at which each row's follow-up ends, if the response is ``Surv()``."""
    call = formula.response.expression if formula.response else None
    if not (isinstance(call, Call) and call.function == SURV):
        return None
    named = dict(call.options)
    free = (name for name in ("time", "time2", "event") if name not in named)
    named |= dict(zip(free, call.arguments, strict=False))
    return named.get("time2" if {"time2", "event"} <= named.keys() else "time")


def is_strata(term: FormulaTerm) -> bool:
    """Whether it is ``strata()`` alone. In an interaction, that stands for a factor."""
    return all(is_call(factor.expression, STRATA) for factor in term.factors)


def strata_of(formula: Formula) -> list[Factor]:
    factors = (factor for term in formula.terms for factor in term.factors)
    return list(dict.fromkeys(own for own in factors if is_call(own.expression, STRATA)))
