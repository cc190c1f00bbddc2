"""What a model loses without each of its terms."""

import math

from splinefit.errors import collecting_notes, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.writing import with_terms
from splinefit.inference.joint_tests import joint_test
from splinefit.inference.significance import NO_TEST
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.progress import progress
from splinefit.selection.anova import analysis_of_deviance
from splinefit.selection.common_rows import CommonRows, Fitter, training_tables, with_formula
from splinefit.selection.marginality import droppable
from splinefit.terms.term import Term

COLUMNS = ("df", "deviance", "aic", "statistic", "p_value")
_LEAST_SHARE_OF_DF = 0.75


def drop_each(model: FittedModel, fit_model: Fitter) -> dict[str, tuple[float, ...]]:
    """The `COLUMNS` of each term that can be dropped, by its label."""
    specification, results, unsettled = model.specification, {}, []
    with collecting_notes(warn=False):  # the fit has said all that there is to say of its rows
        rows = CommonRows.of([specification], training_tables(model, "drop1"), fit_model)
    candidates = [(k, t) for k, own in enumerate(specification.formulas) for t in droppable(own)]
    with progress("Dropping terms", "fits", len(candidates)) as advance:
        for k, dropped in candidates:
            formula = specification.formulas[k]
            rest = with_terms(formula, [other for other in formula.terms if other != dropped])
            smaller = rows.fit(with_formula(specification, rest, [formula], k))
            is_shared = len(specification.formulas) < len(model.design.predictors)
            among = model.design.terms if is_shared else model.design.predictors[k].terms
            terms = [term for term in among if term.source == dropped.label]
            label = terms[0].prefix * (not is_shared) + dropped.label
            results[label] = _row(terms, smaller, model)
            if model.converged and not smaller.converged:
                unsettled.append(label)
            advance()
    if unsettled:
        warn(f"Without {listing(unsettled)} the fit reached no optimum. Do not rely on that row.")
    return results


def _row(terms: list[Term], smaller: FittedModel, model: FittedModel) -> tuple[float, ...]:
    with collecting_notes(warn=False):  # its reasons for giving no test speak of numbered fits
        analysis = analysis_of_deviance([smaller, model])
    df, statistic, p_value = (analysis[name][1] for name in ("df", "statistic", "p_value"))
    # A smaller fit moves rho to make up for the term, which a Wald test is spared.
    is_serial = model.correlation and (
        not model.has_likelihood or (model.estimates_rho and len(terms) == 1)
    )
    prefers_wald = bool(model.is_robust or is_serial or isinstance(model.family, Quantile))
    # Random effects can stand in for a term, such as a trait of the groups, and take over its df.
    is_taken_over = df < _LEAST_SHARE_OF_DF * sum(map(model.edf_of, terms))
    prefers_wald |= bool(smaller.design.random) and is_taken_over
    if prefers_wald or all(term.is_penalized.all() for term in terms):
        # With dependent rows, or at a variance of zero, the deviance is not chi-squared.
        is_one_term = len({term.bare_label for term in terms}) == 1
        test = joint_test(model, terms) if is_one_term else NO_TEST
        statistic, p_value = test.statistic, test.p_value
    elif df < 0:
        statistic = p_value = math.nan
    is_comparable = model.likelihood.is_deviance_comparable
    deviance = smaller.statistics.deviance if is_comparable else analysis["deviance"][0]
    return df, deviance, information_criterion(smaller), statistic, p_value
