"""Read a model's formulas with every kind of term, and freeze their expressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.formula import freeze, parse_formula
from splinefit.formula.parser import note_prefix
from splinefit.formula.syntax import Factor, Formula, FormulaTerm, response_of
from splinefit.formula.terms import parse_parameter_formula
from splinefit.terms.differences import with_differences
from splinefit.terms.functional.signals import spell_out_signal
from splinefit.terms.registry import WHOLE_TERMS


def parse(
    text: str,
    columns: Sequence[str],
    context: Mapping[str, object] | None,
    parameter: tuple[str, Factor] | None = None,
) -> Formula:
    """With every kind of term. A later `parameter` comes with the response that it describes."""
    if parameter is None:
        return parse_formula(text, columns, context, WHOLE_TERMS)
    return parse_parameter_formula(text, columns, context, WHOLE_TERMS, *parameter)


def read_formula(
    text: str, columns: Sequence[str], context: Mapping[str, object] | None = None
) -> Formula:
    return _completed(parse(text, columns, context), columns)


def read_formulas(
    texts: Sequence[str],
    parameters: Sequence[str],
    columns: Sequence[str],
    context: Mapping[str, object] | None = None,
) -> tuple[Formula, ...]:
    """A formula for each parameter in turn. Only the first has a response."""
    first = read_formula(texts[0], columns, context)
    others = (
        parse(text, columns, context, parameter=(parameter, response_of(first)))
        for text, parameter in zip(texts[1:], parameters[1:], strict=True)
    )
    return first, *(_completed(formula, columns) for formula in others)


def _completed(formula: Formula, columns: Sequence[str]) -> Formula:
    """With what its terms mean by the order of the columns, and by the terms beside them."""
    return with_differences(_with_factors(formula, lambda own: spell_out_signal(own, columns)))


def freeze_formula(formula: Formula, tables: Source[Table]) -> Formula:
    """Learn the state of its expressions, such as means and bin edges, from all the rows."""
    note_prefix(formula.text)
    frozen: dict[Factor, Factor] = {}

    def learn(factor: Factor) -> Factor:
        if factor not in frozen:
            frozen[factor] = replace(factor, expression=freeze(factor.expression, tables))
        return frozen[factor]

    return _with_factors(formula, learn)


def _with_factors(formula: Formula, change: Callable[[Factor], Factor]) -> Formula:
    return replace(
        formula,
        response=formula.response and change(formula.response),
        terms=tuple(FormulaTerm(tuple(map(change, term.factors))) for term in formula.terms),
        offsets=tuple(map(change, formula.offsets)),
    )
