"""Faults of terms that show only beside the other terms of their model."""

from collections import Counter
from collections.abc import Sequence

from splinefit.errors import SplinefitError, suggestion, warn
from splinefit.formula import columns_used
from splinefit.formula.survival import strata_of
from splinefit.formula.syntax import Formula
from splinefit.terms.parts import Indicators, Linear
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable


def check_names(terms: Sequence[Term], settings: SmoothSettings) -> None:
    for label, count in Counter(term.label for term in terms).items():
        if count > 1:
            raise SplinefitError(
                f"{count} terms have the label {label}. Keep one, or rename or copy the column."
            )
    curves = [part for term in terms if not term.is_parametric for part in term.curves]
    smoothed = {variable.label for part in curves for variable in part.variables}
    for name in settings.knots.keys() - smoothed:
        raise SplinefitError(
            f"knots= names {name!r}, but no smooth does. {suggestion(name, smoothed)}"
        )


def check_predictor(terms: Sequence[Term], sample: Sample, formula: Formula) -> None:
    if not terms:
        raise SplinefitError("The formula has no terms and no intercept. Add one of them.")
    for term in terms:
        if terms[0].is_intercept:
            _refuse_constant(term, sample)
        if term.is_smooth and isinstance(term.by, Indicators) and not term.zero_at:
            _warn_of_missing_main_effect(term.by.variables[0], terms, formula)
    if all(map(_is_centred, terms)):
        warn(
            "Every term is centred, so without an intercept their sum is forced to average zero. "
            "Keep the intercept."
        )


def _is_centred(term: Term) -> bool:
    return term.is_smooth and term.by is None and term.is_along_variables and not term.zero_at


def _refuse_constant(term: Term, sample: Sample) -> None:
    if len(term.parts) == 1 and isinstance(term.parts[0], Linear):
        for variable in term.variables:
            low, high = sample.range(variable)
            if low == high:
                raise SplinefitError(
                    f"{variable.label} is constant (always {low:.10g}) in the rows that are used, "
                    "so it repeats the intercept. Remove the term."
                )


def _warn_of_missing_main_effect(group: Variable, terms: Sequence[Term], formula: Formula) -> None:
    if set(group.columns) <= {
        n for own in strata_of(formula) for n in columns_used(own.expression)
    }:
        return
    for term in terms:
        is_by_level = all(variable.role != "number" for variable in term.variables)
        if is_by_level and set(group.columns) <= set(term.data_columns):
            return
    warn(
        f"Each curve by {group.label} is centred, so without a main effect all its levels are "
        f"forced to share one mean. Add {group.label} to the formula."
    )
