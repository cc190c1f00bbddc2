"""From terms back to text that reads as the same formula, and R's ``update`` dots."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from splinefit.errors import SplinefitError, suggestion
from splinefit.formula.parser import Phrase, read_expression, read_formula
from splinefit.formula.spelling import bracketed, is_plain_name, written_name
from splinefit.formula.syntax import (
    Call,
    Constant,
    ContextCall,
    Expression,
    Factor,
    Formula,
    FormulaTerm,
    Name,
    walk,
)
from splinefit.formula.terms import parse_formula

Parse = Callable[[str, Sequence[str], Mapping[str, object] | None], Formula]


def with_terms(formula: Formula, terms: Sequence[FormulaTerm]) -> Formula:
    """`formula` with these terms in place of its own, ordered as its new text would give them."""
    ordered = sorted(terms, key=lambda term: len(term.factors))
    first_seen = list(dict.fromkeys(f.expression for term in ordered for f in term.factors))
    changed = replace(
        formula,
        terms=tuple(
            FormulaTerm(tuple(sorted(term.factors, key=lambda f: first_seen.index(f.expression))))
            for term in ordered
        ),
    )
    right = " + ".join([_terms_text(changed), *(offset.label for offset in formula.offsets)])
    return replace(changed, text=f"{_response_text(formula)} ~ {right}".lstrip())


def updated(
    formula: Formula,
    text: str,
    columns: Sequence[str],
    context: Mapping[str, object] | None,
    parse: Parse = parse_formula,
) -> Formula:
    """The formula `text`, in which a dot stands for the same side of `formula`."""
    left, right = read_formula(text)
    if isinstance(context, Mapping | None):
        context = {**_context_of(formula), **(context or {})}
    response = _response_text(formula)
    if left is not None:
        response = _without_dots(left.label, response if left.label == "." else bracketed(response))
    if not carries_terms(text):
        return parse(f"{response} ~ {right.label}", columns, context)
    offsets, written = {offset.label: offset for offset in formula.offsets}, ""
    for is_added, part in _summands(right):
        if not is_added and part.label in offsets:
            del offsets[part.label]
            continue
        operand = _without_dots(part.label, f"({_terms_text(formula)})")
        if not is_added and written:
            before, removed = (
                parse(f"{response} ~ {side}", columns, context)
                for side in (written.removeprefix(" + "), operand)
            )
            _require_present(removed.terms, before.terms)
        written += f" {'+' if is_added else '-'} {operand}"
    written = " + ".join([written.removeprefix(" + "), *offsets])
    result = parse(f"{response} ~ {written}", columns, context)
    return with_terms(result, result.terms)


def carries_terms(text: str) -> bool:
    """Whether `updated` would take terms from the earlier formula."""
    return any(_dots(read_formula(text)[1]))


def identity(term: FormulaTerm) -> frozenset[Expression]:
    """What two spellings of one term, such as ``a:b`` and ``b:a``, have in common."""
    return frozenset(factor.expression for factor in term.factors)


def _require_present(removed: Sequence[FormulaTerm], terms: Sequence[FormulaTerm]) -> None:
    """Subtracting ``s(x)`` from a model that has ``s(x, k=20)`` would silently change nothing."""
    if removed and set(map(identity, removed)).isdisjoint(map(identity, terms)):
        label = removed[0].label
        raise SplinefitError(
            f"The model has no term {label!r} to remove. "
            + suggestion(label, (term.label for term in terms))
        )


def _summands(phrase: Phrase) -> Iterator[tuple[bool, Phrase]]:
    for part in phrase.parts if (phrase.kind, phrase.head) == ("operator", "+") else [phrase]:
        is_removed = (part.kind, part.head) == ("operator", "-")
        yield not is_removed, part.parts[0] if is_removed else part


def _dots(phrase: Phrase) -> Iterator[int]:
    if (phrase.kind, phrase.head) == ("name", "."):
        yield phrase.position
    for part in phrase.parts:
        yield from _dots(part)


def _without_dots(text: str, meaning: str) -> str:
    for position in sorted(_dots(read_expression(text)), reverse=True):
        text = text[:position] + meaning + text[position + 1 :]
    return text


def _context_of(formula: Formula) -> dict[str, object]:
    """The values and functions that `formula` took from its context, by the names it used."""
    factors = [factor for term in formula.terms for factor in term.factors]
    factors += [*formula.offsets, *([formula.response] if formula.response else [])]
    context: dict[str, object] = {}
    for node in (node for factor in factors for node in walk(factor.expression)):
        if isinstance(node, ContextCall):
            context[node.label.partition("(")[0]] = node.function
        elif isinstance(node, Constant) and is_plain_name(node.label):
            context[node.label] = node.value
        elif isinstance(node, Call) and is_plain_name(node.label):  # a contrast, as in C(g, name)
            context[node.label] = node.function
    return context


def _response_text(formula: Formula) -> str:
    response = formula.response
    if response is None:  # but it may name a parameter
        left = read_formula(formula.text)[0]
        return left.label if left else ""
    return written_name(response.label) if isinstance(response.expression, Name) else response.label


def _terms_text(formula: Formula) -> str:
    terms = [":".join(map(_factor_text, term.factors)) for term in formula.terms]
    return " + ".join((terms or ["1"]) if formula.intercept else ["0", *terms])


def _factor_text(factor: Factor) -> str:
    return (written_name if isinstance(factor.expression, Name) else bracketed)(factor.label)
