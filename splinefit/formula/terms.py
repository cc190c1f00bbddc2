"""The operators of Wilkinson and Rogers (1973): from a formula to its terms."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from splinefit.errors import SplinefitError, warn
from splinefit.formula.arguments import Signature
from splinefit.formula.logic import COMPARISONS
from splinefit.formula.names import Scope
from splinefit.formula.parser import Phrase, read_formula
from splinefit.formula.random_terms import RANDOM_EFFECTS, RandomEffects
from splinefit.formula.syntax import (
    Call,
    Constant,
    Expression,
    Factor,
    Formula,
    FormulaTerm,
    Name,
    columns_used,
    label_of,
)

MAX_TERMS = 5_000
# A bound on the time that expanding takes. A step is one product, or a part of reading a factor.
_MAX_STEPS = 30_000
_STEPS_A_FACTOR = 4


# A term is the sorted numbers of its factors, which are numbered as they first appear.
_Terms: TypeAlias = tuple[tuple[int, ...], ...]


def parse_formula(
    text: str,
    columns: Sequence[str],
    context: Mapping[str, object] | None = None,
    whole_terms: Collection[str] = (),
) -> Formula:
    """Read a formula, with or without a response, and expand its operators as R does."""
    left, right = read_formula(text)
    scope = Scope(text, columns, context, whole_terms)
    return _formula(right, None if left is None else _response(left, scope), scope)


def parse_parameter_formula(
    text: str,
    columns: Sequence[str],
    context: Mapping[str, object] | None,
    whole_terms: Collection[str],
    parameter: str,
    response: Factor,
) -> Formula:
    """Read ``sigma ~ x`` or ``~ x``, for a further parameter of the distribution of `response`."""
    left, right = read_formula(text)
    scope = Scope(text, columns, context, whole_terms)
    if left is not None and left.label != parameter:
        raise scope.error(
            left,
            f"This formula is for the parameter {parameter}, so it starts with {parameter} ~ or "
            "with ~ alone. To fit several models, call gam for each.",
        )
    return replace(_formula(right, response, scope), response=None)


def _formula(right: Phrase, response: Factor | None, scope: Scope) -> Formula:
    expansion = _Expansion(scope, columns_used(response.expression) if response else ())
    terms, offsets = [], []
    for term in expansion.in_order(right):
        if response and any(factor.expression == response.expression for factor in term.factors):
            raise SplinefitError(
                f"The response {response.label} is also among the predictors. Take it out."
            )
        if any(_is_offset(factor.expression) for factor in term.factors):
            offsets.append(_offset(term))
        else:
            terms.append(term)
    _require_distinct_labels(terms)
    return Formula(scope.text, response, expansion.intercept, tuple(terms), tuple(offsets))


def _response(phrase: Phrase, scope: Scope) -> Factor:
    expression = scope.expression(phrase, whole=True)
    if isinstance(expression, Call) and expression.function == "C":
        expression = scope.expression(phrase)
    if isinstance(expression, Call) and expression.function in set(scope.term_functions) - {
        "cbind",
        "Surv",
    }:
        raise scope.error(phrase, f"{phrase.label} is a term, so it belongs to the right of the ~.")
    if not columns_used(expression):
        raise scope.error(phrase, _not_a_column(phrase))
    return Factor(label_of(expression), expression)


def _not_a_column(phrase: Phrase) -> str:
    if phrase.kind in ("name", "quoted"):
        return f"{phrase.label} is not a column. Values that vary by row belong in the data."
    return (
        f"{phrase.label} is not a column. Arithmetic goes inside I(), and an unusual column name "
        "in backticks."
    )


def _is_offset(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function == "offset"


def _offset(term: FormulaTerm) -> Factor:
    call = term.factors[0].expression
    if len(term.factors) > 1 or not isinstance(call, Call):
        raise SplinefitError(f"{term.label}: an offset cannot interact. Add it on its own.")
    return Factor(term.label, Signature().normalised(call).arguments[0])


def _require_distinct_labels(terms: list[FormulaTerm]) -> None:
    """Results are found by label, and a column may be named like another term."""
    meanings: dict[str, FormulaTerm] = {}
    for term in terms:
        for part in (term, *(FormulaTerm((factor,)) for factor in term.factors)):
            if meanings.setdefault(part.label, part) != part:
                raise SplinefitError(
                    f"Two terms would be called {part.label!r}. Rename the column."
                )


class _Expansion:
    """The factors met so far, and whether there is an intercept."""

    def __init__(self, scope: Scope, response_columns: tuple[str, ...]) -> None:
        self.scope = scope
        self.other_columns = [name for name in scope.columns if name not in response_columns]
        self.numbers: dict[Expression, int] = {}
        self.intercept = True
        self.n_steps = 0

    def terms(self, phrase: Phrase, added: bool) -> _Terms:
        """`added` is false under a minus sign, where 0 and 1 trade their meanings."""
        if phrase.kind == "group":
            (inner,) = phrase.parts
            if (inner.kind, inner.head) == ("operator", "|"):
                return self.random_effects(inner)
            return self.factor(inner, added) if _is_test(inner) else self.terms(inner, added)
        if phrase.kind == "number" and phrase.head in ("0", "1"):
            self.intercept = (phrase.head == "1") == added
            return ()
        if phrase.kind == "name" and phrase.head == ".":
            self.limit(phrase, len(self.other_columns), len(self.other_columns))
            return tuple(self.numbered(Name(name)) for name in self.other_columns)
        if _is_test(phrase) and (phrase.head != "!" or phrase.parts[0].kind == "operator"):
            message = "This would take in all the terms around it. Put the comparison inside I()."
            raise self.scope.error(phrase, message)
        match phrase.head if phrase.kind == "operator" else None:
            case "+":
                return self.sum(phrase, phrase.parts, added)
            case "-":
                return self.sum(phrase, [phrase], added)
            case "^":
                return self.power(phrase, added)
            case "*" | ":" | "/" | "%in%":
                left, right = (self.operand(part, added) for part in phrase.parts)
                return self.product(phrase, left, phrase.head, right)
            case "|":
                message = (
                    'Random effects go in brackets, as in (1 + x | g). A logical "or" goes '
                    "inside I()."
                )
                raise self.scope.error(phrase, message)
        return self.factor(phrase, added)

    def factor(self, phrase: Phrase, added: bool) -> _Terms:
        expression = self.scope.expression(phrase, whole=True)
        is_list = isinstance(expression, Call) and expression.function in ("c", "list")
        if isinstance(expression, Constant) or is_list:
            raise self.scope.error(phrase, _not_a_column(phrase))
        if _is_offset(expression) and not added:
            raise self.scope.error(phrase, "An offset cannot be subtracted. Write + offset(-x).")
        return (self.numbered(expression),)

    def random_effects(self, bar: Phrase) -> _Terms:
        """As in lme4: ``||`` parts the terms on its left, and ``a/b`` is ``a`` and ``a:b``."""
        left, right = bar.parts
        operator = self.scope.text[bar.position : bar.position + 2]
        if operator == "or":
            raise self.scope.error(bar, 'A logical "or" goes inside I().')
        (intercept, terms), (_, groupings) = self.side(left), self.side(right)
        if not ((intercept or terms) and groupings):
            message = "A random effect has terms and then groups, as in (1 | g) or (0 + x | g)."
            raise self.scope.error(bar, message)
        groups = (tuple(factor.expression for factor in each.factors) for each in groupings)
        found = [RandomEffects(intercept, terms, own) for own in groups]
        if operator == "||":
            found = [part for effects in found for part in effects.uncorrelated()]
        self.limit(bar, len(found), len(found) * len(terms))
        labels = [f"({bar.label})"] if len(found) == 1 else [each.text for each in found]
        return tuple(map(self.numbered, map(RandomEffects.call, found, labels)))

    def side(self, phrase: Phrase) -> tuple[bool, tuple[FormulaTerm, ...]]:
        """The intercept and the terms on one side of a bar."""
        inner = _Expansion(self.scope, ())
        inner.other_columns, inner.n_steps = self.other_columns, self.n_steps
        terms = tuple(inner.in_order(phrase))
        self.n_steps = inner.n_steps
        refused = {"offset", RANDOM_EFFECTS, *self.scope.whole_terms}
        for factor in (factor for term in terms for factor in term.factors):
            if isinstance(factor.expression, Call) and factor.expression.function in refused:
                message = f"{factor.label} cannot be part of a random effect. Move it outside."
                raise self.scope.error(phrase, message)
        return inner.intercept, terms

    def in_order(self, phrase: Phrase) -> list[FormulaTerm]:
        """A whole right-hand side: by the number of factors, then as written."""
        numbered = sorted(self.terms(phrase, added=True), key=len)
        factors = [Factor(label_of(expression), expression) for expression in self.numbers]
        return [FormulaTerm(tuple(factors[number] for number in numbers)) for numbers in numbered]

    def numbered(self, expression: Expression) -> tuple[int]:
        return (self.numbers.setdefault(expression, len(self.numbers)),)

    def sum(self, phrase: Phrase, parts: Sequence[Phrase], added: bool) -> _Terms:
        total: dict[tuple[int, ...], None] = {}
        for part in parts:
            if part.kind == "operator" and part.head == "-":
                for term in self.terms(part.parts[0], not added):
                    total.pop(term, None)
            else:
                total.update(dict.fromkeys(self.terms(part, added)))
            self.limit(phrase, len(total))
        return tuple(total)

    def operand(self, phrase: Phrase, added: bool) -> _Terms:
        if terms := self.terms(phrase, added):
            return terms
        message = f"{phrase.label} has no terms to interact. Arithmetic goes inside I()."
        raise self.scope.error(phrase, message)

    def power(self, phrase: Phrase, added: bool) -> _Terms:
        base, exponent = self.operand(phrase.parts[0], added), phrase.parts[1]
        value = self.scope.expression(exponent)
        if not isinstance(value, Constant) or type(value.value) is not int or value.value < 1:
            message = "The order of interactions is a whole number from 1. A power goes inside I()."
            raise self.scope.error(exponent, message)
        if len(base) == 1:
            warn(
                f"In a formula {phrase.label} is just {phrase.parts[0].label}. "
                f"For a power, write I({phrase.label})."
            )
        order = min(value.value, len(base))
        n_factors = len(set().union(*base))
        n_choices = sum(math.comb(len(base), size) for size in range(1, min(order, 20) + 1))
        self.limit(phrase, min(n_choices, 2**n_factors - 1))
        terms = base
        for _ in range(order - 1):  # formulaic's own power would form len(base)^order products
            terms = self.product(phrase, base, ":", terms)
        return terms

    def product(self, phrase: Phrase, left: _Terms, operator: str, right: _Terms) -> _Terms:
        if operator == "%in%":  # formulaic would add the terms on the right, and R does not
            operator, right = ":", (tuple(sorted(set().union(*right))),)
        n_pairs = len(right) * (1 if operator == "/" else len(left))
        self.limit(phrase, 0, n_pairs + _STEPS_A_FACTOR * sum(map(len, left + right)))
        terms = _expanded(f"({_placeholders(left)}) {operator} ({_placeholders(right)})")
        self.limit(phrase, len(terms))
        return terms

    def limit(self, phrase: Phrase, n_terms: int, n_steps: int = 0) -> None:
        self.n_steps += n_steps
        if n_terms > MAX_TERMS or self.n_steps > _MAX_STEPS:
            message = (
                f"The formula expands too far: the limit is {MAX_TERMS:,} terms, and "
                f"{_MAX_STEPS:,} steps to find them. Ask for fewer interactions."
            )
            raise self.scope.error(phrase, message)


def _is_test(phrase: Phrase) -> bool:
    return phrase.kind == "operator" and phrase.head in (*COMPARISONS, "&", "!")


def _placeholders(terms: _Terms) -> str:
    return " + ".join(":".join(f"f{number}" for number in term) for term in terms)


@lru_cache(maxsize=256)
def _expanded(skeleton: str) -> _Terms:
    """formulaic evaluates what it parses, so it sees only placeholders, never the user's text."""
    from formulaic.parser import DefaultFormulaParser  # type: ignore[import-untyped]

    terms = DefaultFormulaParser(include_intercept=False).get_terms(skeleton).root
    return tuple(tuple(sorted(int(factor.expr[1:]) for factor in term.factors)) for term in terms)
