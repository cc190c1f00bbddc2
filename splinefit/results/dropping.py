"""What a model loses without each of its terms."""

import math

from scipy import special

from splinefit.errors import collecting_notes, doubt, listing
from splinefit.formula.writing import with_terms
from splinefit.progress import progress
from splinefit.results.marginality import droppable
from splinefit.results.model import FittedModel
from splinefit.results.selection_uncertainty import corrected_df, information_criterion
from splinefit.results.trials import CommonRows, training_tables, with_formula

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
            results[term.label] = _row(smaller, model)
            if model.estimate.converged and not smaller.estimate.converged:
                unsettled.append(term.label)
            advance()
    if unsettled:
        doubt(f"Without {listing(unsettled)} the fit reached no optimum. Do not rely on that row.")
    return results


def _row(smaller: FittedModel, model: FittedModel) -> tuple[float, ...]:
    small, large = smaller.estimate.goodness, model.estimate.goodness
    df, loss = corrected_df(model) - corrected_df(smaller), small.deviance - large.deviance
    if model.family.free_shape is not None:
        loss = 2 * (large.log_likelihood - small.log_likelihood) * model.scale
    statistic = p_value = math.nan
    if df > 0.5 and model.test_df is None:
        statistic = max(loss, 0) / model.scale
        p_value = special.chdtrc(df, statistic)
    elif df > 0.5:
        statistic = max(loss, 0) / df / model.scale
        p_value = special.fdtrc(df, model.test_df, statistic)
    return df, small.deviance, information_criterion(smaller), statistic, p_value
