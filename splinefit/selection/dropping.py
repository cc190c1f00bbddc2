"""What a model loses without each of its terms."""

import math

from splinefit.errors import collecting_notes, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Term
from splinefit.formula.writing import with_terms
from splinefit.inference.significance import NO_TEST
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.inference.term_tests import term_test
from splinefit.progress import progress
from splinefit.selection.anova import analysis_of_deviance
from splinefit.selection.common_rows import CommonRows, training_tables, with_formula
from splinefit.selection.marginality import droppable

COLUMNS = ("df", "deviance", "aic", "statistic", "p_value")


def drop_each(model: FittedModel) -> dict[str, tuple[float, ...]]:
    """The `COLUMNS` of each term that can be dropped, by its label."""
    specification, formula = model.specification, model.specification.formula
    with collecting_notes(warn=False):  # the fit has said all that there is to say of its rows
        rows = CommonRows.of([specification], training_tables(model, "drop1"))
    terms, results, unsettled = droppable(formula), {}, []
    with progress("Dropping terms", "fits", len(terms)) as advance:
        for term in terms:
            rest = with_terms(formula, [other for other in formula.terms if other != term])
            smaller = rows.fit(with_formula(specification, rest, [formula]))
            results[term.label] = _row(term, smaller, model)
            if model.estimate.converged and not smaller.estimate.converged:
                unsettled.append(term.label)
            advance()
    if unsettled:
        warn(f"Without {listing(unsettled)} the fit reached no optimum. Do not rely on that row.")
    return results


def _row(term: Term, smaller: FittedModel, model: FittedModel) -> tuple[float, ...]:
    with collecting_notes(warn=False):  # its reasons for giving no test speak of numbered fits
        analysis = analysis_of_deviance([smaller, model])
    df, statistic, p_value = (analysis[name][1] for name in ("df", "statistic", "p_value"))
    blocks = [block for block in model.design.terms if block.term == term.label]
    if all(block.is_penalized.all() for block in blocks):
        # No effect is then a variance of zero, at which the deviance is not chi-squared.
        test = term_test(model, blocks[0]) if len(blocks) == 1 else NO_TEST
        statistic, p_value = test.statistic, test.p_value
    elif df < 0:
        statistic = p_value = math.nan
    deviance = smaller.estimate.goodness.deviance
    return df, deviance, information_criterion(smaller), statistic, p_value
