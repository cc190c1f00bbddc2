"""The numbers of a summary. None of them needs the training rows."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from splinefit.arrays import Booleans, Integers
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.degeneracy import is_exact, is_separated
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import Columns, critical_value, interval
from splinefit.inference.joint_tests import across_classes, joint_nonlinearity_test, joint_test
from splinefit.inference.significance import Significance
from splinefit.inference.term_tests import nonlinearity_test, term_test
from splinefit.inference.variance_components import variance_components
from splinefit.likelihoods.classes.ordinal import ProportionalOdds
from splinefit.linalg import row_dots
from splinefit.records import record
from splinefit.terms.term import Term


@record
class TermRow:
    term: Term
    edf: float
    test: Significance
    nonlinearity: Significance


@record
class Labelled:
    labels: list[str]
    columns: Columns


@record
class SummaryTables:
    level: float
    terms: tuple[TermRow, ...]
    coefficients: Labelled
    is_separated: Booleans
    """Of each row of `coefficients`."""
    random_effects: Labelled
    cuts: Labelled | None
    across_classes: tuple[TermRow, ...]
    """Each term of a multinomial fit in all its linear predictors, under its first."""

    def of_predictor(self, predictor: Predictor) -> "SummaryTables":
        """With just its terms and coefficients."""
        names = {name for term in predictor.all_terms for name in term.column_names}
        whole = self.coefficients
        own = np.flatnonzero([label in names for label in whole.labels])
        columns = {name: values[own] for name, values in whole.columns.items()}
        return replace(
            self,
            terms=tuple(row for row in self.terms if row.term in predictor.all_terms),
            coefficients=Labelled([whole.labels[j] for j in own], columns),
            is_separated=self.is_separated[own],
        )


def summary_tables(model: FittedModel, level: float) -> SummaryTables:
    term_rows = tuple(
        TermRow(term, model.edf_of(term), term_test(model, term), nonlinearity_test(model, term))
        for term in model.design.terms
    )
    terms = model.design.parametric
    shown = np.repeat(
        [_is_readable(model, term) for term in terms], [term.size for term in terms]
    ).astype(bool)
    names = [name for term in terms if _is_readable(model, term) for name in term.column_names]
    coefficients = Labelled(names, coefficient_columns(model, np.flatnonzero(shown), level))
    return SummaryTables(
        level,
        term_rows,
        coefficients,
        is_separated(model)[shown],
        Labelled(*variance_components(model, level)),
        _cuts(model, level),
        tuple(_across(model, terms) for terms in across_classes(model).values()),
    )


def _cuts(model: FittedModel, level: float) -> Labelled | None:
    """Of an ordinal fit. The first is fixed, so it has no error."""
    if not isinstance(likelihood := model.likelihood, ProportionalOdds):
        return None
    root = likelihood.edge_slopes[:, 1:-1].T @ model.covariance.extra_rows()
    errors, multiplier = np.sqrt(row_dots(root, root)), critical_value(level, model.test_df)
    labels = [f"{lower} | {upper}" for lower, upper in pairwise(likelihood.family.classes)]
    return Labelled(labels, interval(np.array(likelihood.family.cuts), errors, multiplier))


def _across(model: FittedModel, terms: list[Term]) -> TermRow:
    tests = joint_test(model, terms), joint_nonlinearity_test(model, terms)
    return TermRow(terms[0], sum(map(model.edf_of, terms)), *tests)


def _is_readable(model: FittedModel, term: Term) -> bool:
    """A basis function's coefficient means nothing alone. The term's partial effect does."""
    return not term.curves and term in model.reported


def coefficient_columns(model: FittedModel, at: Integers, level: float) -> Columns:
    """Of the parametric coefficients at these positions."""
    found = model.posterior
    known = np.where(found.active[at], 1.0, np.nan)
    estimates = Estimates(
        known * found.coefficients[at], known[:, None] * found.covariance.rows(at)
    )
    columns = Band(level).around(model, estimates, tested=True)
    if is_exact(model):
        columns |= dict.fromkeys(("statistic", "p_value"), np.full(len(at), np.nan))
    return columns
