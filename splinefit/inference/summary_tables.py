"""The numbers of a summary. None of them needs the training rows."""

from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact, is_separated
from splinefit.inference.intervals import Columns, critical_value, interval, with_tests
from splinefit.inference.significance import Significance
from splinefit.inference.term_tests import nonlinearity_test, term_test
from splinefit.linalg import row_dots
from splinefit.terms.parts import Curve, Signal
from splinefit.terms.term import Block

_WIDEST_LOG_ERROR = 5.0
"""Past this the criterion is flat in a standard deviation, which has gone to zero."""


@dataclass(frozen=True, eq=False)
class TermRow:
    block: Block
    edf: float
    test: Significance
    nonlinearity: Significance


@dataclass(frozen=True, eq=False)
class Labelled:
    labels: list[str]
    columns: Columns


@dataclass(frozen=True, eq=False)
class SummaryTables:
    level: float
    terms: tuple[TermRow, ...]
    coefficients: Labelled
    is_separated: Booleans
    """Of each row of `coefficients`."""
    random_effects: Labelled


def summary_tables(model: FittedModel, level: float) -> SummaryTables:
    terms = tuple(
        TermRow(
            block, model.edf_of(block), term_test(model, block), nonlinearity_test(model, block)
        )
        for block in model.design.terms
    )
    blocks = model.design.parametric
    shown = np.repeat([_is_readable(b) for b in blocks], [b.size for b in blocks]).astype(bool)
    names = [name for block in blocks if _is_readable(block) for name in block.column_names]
    coefficients = Labelled(names, coefficient_columns(model, np.flatnonzero(shown), level))
    return SummaryTables(
        level, terms, coefficients, is_separated(model)[shown], _random_effects(model, level)
    )


def _is_readable(block: Block) -> bool:
    """A basis function's coefficient means nothing alone. The term's partial effect does."""
    return not any(isinstance(part, Curve | Signal) for part in block.parts)


def coefficient_columns(model: FittedModel, at: Integers, level: float) -> Columns:
    """Of the parametric coefficients at these positions."""
    found, df = model.estimate, model.test_df
    estimate = np.where(found.active[at], found.coefficients[at], np.nan)
    root = found.inverse.root[at]
    std_error = np.where(found.active[at], np.sqrt(model.scale * row_dots(root, root)), np.nan)
    columns = with_tests(interval(estimate, std_error, critical_value(level, df)), df)
    if is_exact(model):
        columns |= dict.fromkeys(("statistic", "p_value"), np.full(len(at), np.nan))
    return columns


def _random_effects(model: FittedModel, level: float) -> Labelled:
    """Standard deviations, sqrt(scale / lambda), with Wald intervals for their logs."""
    owners = [block for block in model.design.blocks for _ in block.penalties]
    at = [j for j, block in enumerate(owners) if block.kind == "random"]
    sd: Floats = np.empty(0)
    margin = sd
    if at:
        sd = np.sqrt(model.estimate.goodness.criterion_scale / model.estimate.lams[at])
        margin = critical_value(level, None) * _log_sd_errors(model)[at]
    columns: Columns = {
        "estimate": sd,
        "conf_low": sd * np.exp(-margin),
        "conf_high": sd * np.exp(margin),
    }
    return Labelled([owners[j].label for j in at], columns)


def _scale_df(model: FittedModel) -> int:
    is_restricted = model.specification.selection.method == "REML"
    return model.estimate.goodness.n_rows - is_restricted * model.penalties.n_unpenalized


def _log_sd_errors(model: FittedModel) -> Floats:
    """For each penalty. The Hessian has the scale profiled out, so its part is put back."""
    found = model.estimate
    errors = np.full(len(found.lams), np.nan)
    if found.log_lam_hessian is None or is_exact(model):
        return errors
    slopes, of_scale = -np.eye(len(found.log_lam_hessian)), 0.0
    if model.family.known_scale is None:
        roughness = found.lams * (model.penalties.roughness @ found.coefficients**2)
        slopes += roughness[found.is_estimated] / (found.goodness.deviance + roughness.sum())
        of_scale = 2 / _scale_df(model)
    values, vectors = np.linalg.eigh(found.log_lam_hessian)
    variances = (slopes @ vectors) ** 2 @ (1 / np.maximum(np.abs(values), 1e-10)) + of_scale
    errors[found.is_estimated] = np.sqrt(variances) / 2
    return np.where(errors < _WIDEST_LOG_ERROR, errors, np.nan)
