"""Which terms may leave or join a model: none without the lower terms that it builds on."""

from collections.abc import Iterable, Sequence

from splinefit.formula import columns_used
from splinefit.formula.survival import is_strata
from splinefit.formula.syntax import Expression, Formula, FormulaTerm
from splinefit.formula.writing import identity
from splinefit.selection.common_rows import is_random, smooth_call


def droppable(formula: Formula) -> list[FormulaTerm]:
    terms = formula.terms
    if len(terms) == 1 and not formula.intercept:
        return []
    free = (term for term in terms if not is_strata(term))  # other strata, another likelihood
    return [term for term in free if not any(is_marginal(term, other) for other in terms)]


def addable(formula: Formula, scope: Sequence[FormulaTerm]) -> list[FormulaTerm]:
    present = set(map(identity, formula.terms))
    absent = [term for term in scope if identity(term) not in present and not is_strata(term)]
    return [term for term in absent if not any(is_marginal(other, term) for other in absent)]


def is_marginal(lower: FormulaTerm, upper: FormulaTerm) -> bool:
    """Between parametric terms this is R's rule. A smooth is judged by the columns that it uses."""
    call = smooth_call(upper)
    if call is None and smooth_call(lower) is None:
        return identity(lower) < identity(upper)
    own, others = (_columns(f.expression for f in term.factors) for term in (lower, upper))
    if not own < others:
        return False
    if call is None:
        return len(upper.factors) > 1
    if call.function == "ti" or is_random(call):
        return True
    # A full surface holds its own main effects, so only ``by=`` makes it an interaction.
    by = _columns(value for name, value in call.options if name == "by")
    return bool(by) and (own <= by or own == _columns(call.arguments))


def _columns(expressions: Iterable[Expression]) -> set[str]:
    return {name for expression in expressions for name in columns_used(expression)}
