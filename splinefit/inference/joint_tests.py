"""Tests of a term in the linear predictors of all the classes together."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.significance import NO_TEST, Significance, smooth_test, wald_test
from splinefit.inference.term_tests import (
    has_blind_spot,
    nonlinearity_test,
    term_test,
    upper_edf_at,
)
from splinefit.inference.variance_tests import cauchy_rule, fixed_smoothness_test
from splinefit.terms.term import Term


def across_classes(model: FittedModel) -> dict[str, list[Term]]:
    """By its label in the formula, each term of a multinomial fit of more than two classes."""
    found = defaultdict(list)
    if model.has_classes and len(model.design.predictors) > 1:
        for term in model.design.terms:
            found[term.bare_label].append(term)
    return dict(found)


def joint_test(model: FittedModel, terms: Sequence[Term]) -> Significance:
    """That all these terms are zero: as in `term_test`, with their coefficients stacked."""
    found, own = model.posterior, model.design.positions(terms)
    at = own[found.active[own]]
    if len(terms) == 1 or any(term.is_penalized.all() for term in terms):
        return _any_of([term_test(model, term) for term in terms])
    if is_exact(model) or not len(at):
        return NO_TEST
    if all(term.given_df for term in terms):
        return fixed_smoothness_test(model, terms)
    root = found.covariance.rows(at)
    if found.penalties.is_penalized[at].any():
        rank = sum(upper_edf_at(model, model.design.slices[term.label]) for term in terms)
        gram, df = found.information.entries(at), model.test_df
        return smooth_test(found.coefficients[at], root @ root.T, gram, rank=rank, df_resid=df)
    if model.is_robust and has_blind_spot(root, model.model_based.covariance.rows(at)):
        return NO_TEST
    return wald_test(found.coefficients[at], root, np.empty((len(at), 0)), df_resid=model.test_df)


def joint_nonlinearity_test(model: FittedModel, terms: Sequence[Term]) -> Significance:
    """That each of these curves is a straight line."""
    return _any_of([nonlinearity_test(model, term) for term in terms])


def _any_of(tests: Sequence[Significance]) -> Significance:
    return tests[0] if len(tests) == 1 else cauchy_rule(tests)
