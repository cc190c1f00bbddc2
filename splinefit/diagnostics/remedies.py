"""What to do about dependent rows and a wrong variance, in the user's own names."""

import numpy as np

from splinefit.diagnostics.rows import FittedRows
from splinefit.diagnostics.serial.series import Series
from splinefit.fitting.model import FittedModel
from splinefit.formula import label_of
from splinefit.formula.syntax import Name
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.likelihoods.parameters import later_parameters
from splinefit.terms.variables import Variable

_ROBUST = 'cov_type="HC3"'
_LEAST_TO_SMOOTH = 10
_SPREADS = {"sigma": "standard deviation", "phi": "dispersion", "theta": "overdispersion"}


def for_serial_correlation(rows: FittedRows, series: Series, *, fades: bool) -> str:
    """A correlation that `fades` with the lag is serial, and one that does not is a group's."""
    model, by, time = rows.model, series.by.label, series.time
    if model.has_classes:  # which cannot have AR(1) errors
        if series.by.has_effects or (time and not by):
            return f"Add a term for the trend in {time or 'time'}, or for the last row's class."
        return f'If the rows come in groups, add (1 | {by or "id"}) or cluster="{by or "id"}".'
    if isinstance(model.family, Quantile):  # nor can it
        if by and not series.by.has_effects:
            return f'Add (1 | {by}) or cluster="{by}".'
        return "Add a term for any trend in time, and give cluster= blocks of neighbouring rows."
    if model.is_backfitted:
        return "Replace lo() by s(), which can have correlated errors, and check again."
    options = [f'{name}="{value}"' for name, value in (("time", time), ("by", by)) if value]
    serial = f"correlation=sf.AR1({', '.join(options)}){_proviso(rows)}"
    if not by:
        if time:
            return f"Add {serial}. Give any trend or seasons that you expect a term of their own."
        return (
            'If the rows come in groups, add (1 | id) or cluster="id". If they are in time order, '
            f"add {serial}. To tell which, name the columns in check(time=, by=)."
        )
    if series.by.has_effects:
        return f"Add {serial}. Or if {_own_paths(model, series)}"
    clustered = f' With 20 or more groups, cluster="{by}" mends the intervals alone.'
    if model.design.random:
        clustered = ""
    elif rows.is_robust and rows.clusters is None:
        return f'Use cluster="{by}" in place of cov_type=, which takes rows to be independent.'
    if fades:
        return f"Add {serial}, and (1 | {by}) if their levels differ.{clustered}"
    return f"Add (1 | {by}), and check again.{clustered}"


def _proviso(rows: FittedRows) -> str:
    """What must give way to AR(1) errors."""
    if rows.is_robust:
        return " in place of the robust covariance"
    if _models_spread(rows.model):
        return f", with weights= in place of the formula for {_spread(rows.model)}"
    return ' with method="REML"' if rows.model.specification.selection.method == "GCV" else ""


def for_what_ar1_leaves(model: FittedModel, series: Series) -> str:
    if not (by := series.by.label):
        return (
            "The errors remember more than an AR(1) does. Look for a missing term, such as a "
            "season, or add the last few responses as terms in place of correlation=."
        )
    if not series.by.has_effects:
        return f"Add (1 | {by}) beside correlation=, and check again."
    return f"An AR(1) is not enough. If {_own_paths(model, series)}"


def _own_paths(model: FittedModel, series: Series) -> str:
    by, t = series.by.label, _in_formula(model, series.time) if series.time else "t"
    curves = f's({t}, {by}, bs="fs")'
    if any({by, series.time} <= set(term.data_columns) for term in model.design.random):
        return (
            f"each {by} has a more wiggly path than the model allows, use {curves} or raise its k."
        )
    return (
        f"each {by} has a trend of its own, use (1 + {t} | {by}), and if a curve of its own, "
        f"{curves}."
    )


def for_a_later_lag(series: Series, lag: int, is_cycle: bool) -> str:
    lagged = f"the response of {lag} steps before as a term"
    if not is_cycle:
        return f"An AR(1) would not mend this. Look for a missing term, or add {lagged}."
    return (
        f"That is a cycle. Add each row's place among the {lag} steps as a factor or a cyclic "
        f"smooth, as for the day of the week. If the cycle drifts, add {lagged}."
    )


def _in_formula(model: FittedModel, column: str) -> str:
    return label_of(Name(column)) if column in model.design.kinds else column


def for_overdispersion(rows: FittedRows) -> str:
    family = rows.model.family
    if family.takes_trials:
        return 'Use family="quasibinomial", or add (1 | id) for the rows\' groups.'
    if not family.is_discrete:
        return "Use a family whose scale is estimated."
    if rows.is_sparse:  # a quasi family's scale would rest on the few events in the smallest rows
        return f'Use family="negative_binomial".{_or_robust(rows, rows.whitening is not None)}'
    return 'Use family="negative_binomial", which estimates its theta, or "quasipoisson".'


def for_variance_with_mean(
    rows: FittedRows, rises: bool, variable: Variable | None, *, is_serial: bool
) -> str:
    """`variable` is the one that the variance follows most closely."""
    family = rows.model.family
    if family.takes_trials:
        return "Look for a missing term, or a random effect, that acts where the mean is extreme."
    if family.is_discrete and not _models_spread(rows.model):  # its mean sets a count's variance
        other = "negative_binomial" if rises and family.name != "negative binomial" else "tweedie"
        return f'Try family="{other}", whose variance follows the mean differently.'
    if not _models_spread(rows.model) and family.name != "beta":
        if rises and rows.y.min() > 0 and family.name != "gamma":
            return 'Try family="gamma" with link="log", or model the log of the response.'
        if rows.y.min() >= 0 and family.name != "tweedie" and rises == (family.name != "gamma"):
            return 'Try family="tweedie", which estimates how the variance follows the mean.'
    if variable is not None and _can_model_spread(rows.model, is_serial):
        return for_variance_with(rows, variable, is_serial=is_serial)
    remedy = "Transform the response, or give weights= in proportion to 1 / variance."
    return remedy + _or_robust(rows, is_serial)


def for_variance_with(rows: FittedRows, variable: Variable, *, is_serial: bool) -> str:
    """A fit whose errors are or should be AR(1) can have no formula for sigma, nor a sandwich."""
    model, name = rows.model, variable.label
    if model.family.takes_trials:
        return f"Look for a missing term, or a random effect, that acts where {name} is extreme."
    if model.family.is_discrete and not _can_model_spread(model, is_serial):
        missing = (
            f"Look for a missing term, an interaction or a random effect that involves {name}."
        )
        return missing + _or_robust(rows, is_serial)
    if not _can_model_spread(model, is_serial):
        return (
            "Give weights= in proportion to 1 / variance, which a fit of the squared residuals on "
            f"{name} estimates.{_or_robust(rows, is_serial)}"
        )
    term = name
    if variable.role == "number":
        is_smooth = len(np.unique(variable.values(rows.frame))) >= _LEAST_TO_SMOOTH
        term = f"s({name})" if is_smooth else f"factor({name})"
    spread = _spread(model)
    if not _models_spread(model):
        formulas = f'["{model.response.label} ~ ...", "{spread} ~ {term}"]'
        what = _SPREADS[spread]
        return f"Give the {what} a formula: {formulas}.{_or_robust(rows, is_serial)}"
    if any(own.key == variable.key for own in model.about(spread).predictor.variables):
        return f"Let {spread} follow {name} more closely: use {term} in its formula, or a larger k."
    return f"Add {term} to the formula for {spread}."


def _spread(model: FittedModel) -> str:
    """The parameter that sets it, if that can have a formula."""
    names = later_parameters(model.likelihood)
    return next((name for name in names if name in _SPREADS), names[0] if names else "")


def _models_spread(model: FittedModel) -> bool:
    return len(model.design.predictors) > 1


def _can_model_spread(model: FittedModel, is_serial: bool) -> bool:
    return _models_spread(model) or (
        bool(_spread(model)) and not (model.is_backfitted or is_serial)
    )


def _or_robust(rows: FittedRows, is_serial: bool) -> str:
    if rows.model.is_backfitted or rows.model.design.random or is_serial:
        return ""
    return f" Or use {_ROBUST} to mend the confidence intervals alone."
