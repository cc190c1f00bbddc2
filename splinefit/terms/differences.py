"""Difference smooths: in ``s(x) + s(x, by=ordered(g))``, the plain smooth is the first level's."""

from collections.abc import Sequence
from dataclasses import replace

from splinefit.data.columns import Labels, Table
from splinefit.errors import note, warn
from splinefit.formula import columns_used, label_of
from splinefit.formula.spelling import written_name
from splinefit.formula.survival import time_of
from splinefit.formula.syntax import (
    SMOOTHS,
    Call,
    Constant,
    Expression,
    Factor,
    Formula,
    FormulaTerm,
    Name,
)


def with_differences(formula: Formula, earlier: Sequence[FormulaTerm] = ()) -> Formula:
    """A formula that was just read, with its difference smooths marked.

    A term that is carried over from `earlier` keeps its meaning, whatever is now beside it.
    """
    meanings = {factor.label: factor.is_difference for term in earlier for factor in term.factors}

    def marked(factor: Factor) -> Factor:
        is_difference = _is_made_ordered(_by(factor)) and _has_plain_smooth(factor, formula)
        # A Cox model's baseline hazard is its plain smooth of time.
        is_difference |= _by(factor) is not None and _smoothed(factor) == {time_of(formula)}
        return replace(factor, is_difference=meanings.get(factor.label, is_difference))

    terms = (FormulaTerm(tuple(map(marked, term.factors))) for term in formula.terms)
    return replace(formula, terms=tuple(terms))


def tell_ordered_curves(formula: Formula, schema: Table) -> None:
    """mgcv gives no curve to the first level of any ordered ``by=``, so say where we give one."""
    for factor in (term.factors[0] for term in formula.terms):
        by = _by(factor)
        if by is None or factor.is_difference:
            continue
        column = schema[by.name] if isinstance(by, Name) else None
        if isinstance(by, Name) and isinstance(column, Labels) and column.ordered:
            ordered = f"ordered({written_name(by.name)})"
        elif _is_made_ordered(by):
            ordered = label_of(by)
        else:
            continue
        tell = warn if _has_plain_smooth(factor, formula) else note
        tell(
            f"{factor.label} has a curve for every level, where mgcv leaves out the first of an "
            "ordered factor. For each level's difference from the first, call gam with "
            f"by={ordered} in this term, beside the same smooth without by=."
        )


def _smooth(factor: Factor) -> Call | None:
    call = factor.expression
    return call if isinstance(call, Call) and call.function in SMOOTHS else None


def _by(factor: Factor) -> Expression | None:
    call = _smooth(factor)
    by = dict(call.options).get("by") if call else None
    return None if by == Constant(None) else by


def _is_made_ordered(by: Expression | None) -> bool:
    """``ordered`` is read as a synonym of ``factor``, so only the label tells them apart."""
    if not (isinstance(by, Call) and by.function == "factor"):
        return False
    written = by.label.removeprefix("base::").startswith(("ordered(", "as.ordered("))
    return written or dict(by.options).get("ordered") == Constant(True)


def _has_plain_smooth(factor: Factor, formula: Formula) -> bool:
    others = (term.factors[0] for term in formula.terms)
    return any(_by(other) is None and _smoothed(other) == _smoothed(factor) for other in others)


def _smoothed(factor: Factor) -> frozenset[Expression]:
    call = _smooth(factor)
    return frozenset(filter(columns_used, call.arguments if call else ()))
