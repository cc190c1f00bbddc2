"""Linear predictors without the terms and offsets that the user names."""

from collections.abc import Iterable, Sequence

from splinefit.designs.design import Predictor, named_terms
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.terms.term import INTERCEPT, Term
from splinefit.terms.variables import Variable, columns_of

_Part = Term | Variable


def excluding(
    model: FittedModel, predictors: Sequence[Predictor], exclude: object
) -> list[Predictor]:
    """`predictors` are the model's, though they may lack some terms already."""
    is_list = isinstance(exclude, Iterable) and not isinstance(exclude, str)
    names = [*exclude] if is_list else [] if exclude is None else [exclude]  # type: ignore[misc]
    left_out = [part for name in names for part in _named(model, name)]
    return [own.without(left_out) for own in predictors]


def _named(model: FittedModel, name: object) -> list[_Part]:
    if not isinstance(name, str):
        raise SplinefitError(f'exclude= takes names of terms, such as ["s(year)"], not {name!r}.')
    predictors = model.design.predictors
    for own in predictors:
        if name.startswith(prefix := f"{own.parameter}: "):
            return _within(own, name.removeprefix(prefix))
    if len(model.specification.formulas) < len(predictors) and model.has_classes:
        return [part for own in predictors for part in _within(own, name)]
    using = [own for own in predictors if name in columns_of(own.variables)]
    return [part for own in using or [predictors[model.parameter]] for part in _within(own, name)]


def _within(predictor: Predictor, name: str) -> list[_Part]:
    """A column stands for all that use it, even if it is also the label of one."""
    if name in columns_of(predictor.variables):
        terms = [term for term in predictor.terms if name in term.data_columns]
        return [*terms, *(offset for offset in predictor.offsets if name in offset.columns)]
    if name in (INTERCEPT, f"({INTERCEPT})") and predictor.has_intercept:
        return [term for term in predictor.all_terms if term.is_intercept]
    squeezed = name.replace(" ", "")
    offsets = [o for o in predictor.offsets if squeezed == f"offset({o.label})".replace(" ", "")]
    prefixed = predictor.all_terms[0].prefix + name
    terms = named_terms(predictor.terms, prefixed) or named_terms(predictor.terms, name)
    return [*(offsets or terms or [predictor.find(name)])]
