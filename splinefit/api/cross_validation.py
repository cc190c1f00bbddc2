"""`cross_validate`: the prediction error of each of several formulas."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import (
    formula_texts,
    generator,
    public,
    selection_settings,
    smooth_settings,
)
from splinefit.api.correlation import AR1, autoregression
from splinefit.api.inputs import given_column, require_complete, training_table, weights_expression
from splinefit.api.pipeline import fit_model
from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column
from splinefit.data.frames import (
    column_names,
    is_dask,
    read_table,
)
from splinefit.data.levels import as_labels
from splinefit.data.source import InMemory, in_memory, refuse_dask
from splinefit.designs.formulas import read_formulas
from splinefit.designs.parameter_formulas import left_side, matched
from splinefit.designs.response import weights_of
from splinefit.designs.specification import Specification
from splinefit.designs.survival.choice import with_own_likelihood
from splinefit.errors import SplinefitError, collecting_notes, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Formula, response_of
from splinefit.likelihoods import ExponentialFamily, FamilyOption, Likelihood, response_model
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.parameters import later_parameters, likelihood_of
from splinefit.plots.recipe import Recipe
from splinefit.selection import folds as folding
from splinefit.selection.common_rows import CommonRows, with_formulas
from splinefit.selection.comparability import require_same_sets
from splinefit.selection.risk_set_folds import fold_scores, whole_sets
from splinefit.terms.variables import as_times


@public
def cross_validate(
    formulas: str | Iterable[str | Sequence[str]],
    data: Any,
    *,
    folds: int | str = 10,
    groups: Any = None,
    time: Any = None,
    seed: Any = 0,
    family: FamilyOption = "gaussian",
    link: str | None = None,
    weights: Any = None,
    method: str = "REML",
    select: bool = False,
    gamma: float = 1.0,
    knots: Mapping[str, Any] | None = None,
    context: Mapping[str, object] | None = None,
    correlation: AR1 | None = None,
) -> pd.DataFrame:
    """Estimate each formula's prediction error, on the same rows and the same folds.

    Parameters
    ----------
    formulas : str or list of str
        With one response. A model of several formulas is a list within the list. If there is one,
        or the family has several parameters, every error is minus twice the log density.
    data : DataFrame or dict of columns
        A row with a missing value in any of the formulas is left out of them all.
    folds : int or "loo", default 10
        Each fold is fitted afresh, knots and smoothing parameters included. "loo" leaves out one
        row at a time. For the gaussian family with the identity link, no ``lo()``, `groups` or
        `correlation`, it comes from the leverages of one fit, and so keeps its knots and smoothing.
    groups : str or array-like, optional
        A column, or a label for each row. A group's rows are held out together, and "loo" leaves
        out one group at a time.
    time : str or array-like, optional
        A column of numbers or dates, or one for each row. The distinct times are then cut into
        `folds` + 1 stretches, and each but the first is predicted from those before it.
    seed : int or numpy.random.Generator, default 0
        Of the random division into folds.
    family, link, weights, method, select, gamma, knots, context, correlation
        As for `gam`. A correlation changes the fits, and the predictions are still their means.

    Returns
    -------
    pandas.DataFrame
        Indexed by formula, for `plot` to draw. ``edf`` is that of the fit to all the rows.
        ``error`` is the weighted mean deviance of held-out rows, which for the gaussian family is
        the mean squared error, and ``std_error`` is its standard error. ``best`` marks the least
        error, and ``one_se`` the least edf whose error is within one standard error of it. For a
        Cox or conditional logistic model the deviance is what the held-out rows add to that of the
        partial likelihood, and there is their concordance too, as ``c_index``.

    Warns
    -----
    FitWarning
        If some rows cannot be predicted, as when a level occurs in one fold only. They are left
        out of every formula's error.

    Examples
    --------
    >>> import splinefit as sf
    >>> formulas = [f"mpg ~ poly(horsepower, {degree})" for degree in (1, 2)]
    >>> sf.cross_validate(formulas, sf.datasets.load("auto"), folds="loo").error.round(2).tolist()
    [24.23, 19.25]
    """
    n_folds, rng = _fold_count(folds), generator(seed)
    if is_dask(data):
        refuse_dask(folding.PURPOSE)
    with collecting_notes():
        _check_division(n_folds, groups, time, correlation)
        asked = _read_models(formulas, response_model(family, link), column_names(data), context)
        parsed = [formula for _, own in asked for formula in own]
        shared = Specification(
            (parsed[0],),
            asked[0][0],
            weights_expression(weights, data, context),
            selection_settings(method, gamma),
            smooth_settings(select, knots),
            correlation=autoregression(correlation, data, context),
        )
        specifications = [
            with_own_likelihood(with_formulas(replace(shared, likelihood=likelihood), own, parsed))
            for likelihood, own in asked
        ]
        names = [name for each in specifications for name in each.columns]
        rows = CommonRows.of(
            specifications, InMemory(training_table(data, names, weights)), fit_model
        )
        models = [_fit_whole(rows, each) for each in specifications]
        for other in models[1:]:
            require_same_sets("The formulas", models[0], other)
        is_coupled = models[0].likelihood.couples_rows

        frame = folding.observed_frame(models[0])
        counts = weights_of(frame) > 0
        used = np.flatnonzero(in_memory(rows.rows, folding.PURPOSE).kept)[counts]
        if time is not None and n_folds is not None:
            fold_of = folding.forward_folds(_times(time, data, used), n_folds)
        elif is_coupled and groups is None and (sets := whole_sets(models[0], frame)) is not None:
            fold_of = folding.assign_folds(sets[counts], n_folds, rng, "matched set")
        else:
            noun = "row" if groups is None else "group"
            fold_of = folding.assign_folds(_units(groups, data, used), n_folds, rng, noun)
        shortcut, forward = n_folds is None and groups is None, time is not None
        results = folding.held_out(
            models, rows, counts, fold_of, shortcut=shortcut, forward=forward
        )

        scored, scoring = folding.scored_rows(results, fold_of), folding.scoring_model(models)
        if is_coupled:
            found: Any = [
                fold_scores(model, each.trials, fold_of, scored, forward=forward)
                for model, each in zip(models, results, strict=True)
            ]
        else:
            frame, fold_of = frame.take(counts).take(scored), fold_of[scored]
            found = [folding.mean_deviance(scoring, frame, e.eta[scored], fold_of) for e in results]
        errors, std_errors, *concordance = np.transpose(found)
        folding.warn_of_folds([each.text for each in specifications], results, errors)
        table = _table(models, errors, std_errors, scoring)
        return table.assign(c_index=concordance[0]) if concordance else table


def _fold_count(folds: object) -> int | None:
    if isinstance(folds, str) and folds == "loo":
        return None
    if not isinstance(folds, Integral) or int(folds) < 2:
        given = repr(folds) if np.ndim(np.asarray(folds, dtype=object)) == 0 else "a list"
        raise SplinefitError(
            f'folds must be a whole number from 2, or "loo", not {given}. For folds of your own, '
            'give their labels as groups=, with folds="loo".'
        )
    return int(folds)


def _check_division(n_folds: int | None, groups: Any, time: Any, correlation: Any) -> None:
    if time is not None and groups is not None:
        raise SplinefitError(
            "time= holds out later times, and groups= whole groups. Give the one that the model "
            "will have to predict."
        )
    if time is not None and n_folds is None:
        raise SplinefitError('time= needs a number of folds, such as folds=5, and not "loo".')
    if correlation is not None and time is None and groups is None:
        warn(
            "Single rows are held out, though correlation= says that each resembles its "
            "neighbours in the other folds. That favours wiggly fits. Hold out later times with "
            "time=, or whole series with groups=."
        )


def _read_models(
    formulas: Any,
    glm: ExponentialFamily,
    columns: Sequence[str],
    context: Mapping[str, object] | None,
) -> list[tuple[Likelihood, tuple[Formula, ...]]]:
    if isinstance(formulas, Mapping):
        raise SplinefitError("formulas must be a list, not a dict. The formulas label the table.")
    is_several = isinstance(formulas, Iterable) and not isinstance(formulas, str)
    models = [formula_texts(own) for own in (formulas if is_several else [formulas])]
    if not models:
        raise SplinefitError('There are no formulas. Give one or a list, such as ["y ~ s(x)"].')
    of_later = {None, *later_parameters(likelihood_of(glm))} - set(columns)
    if any(len(own) == 1 and left_side(own[0]) in of_later for own in models[1:]):
        raise SplinefitError(
            "Each item of formulas is a whole model, with the response. Put one model's formulas "
            'in a list of their own, as in ["y ~ s(x)", ["y ~ s(x)", "sigma ~ s(x)"]].'
        )
    parsed = [
        (likelihood, tuple(read_formulas(texts, likelihood.parameters, columns, context)))
        for likelihood, texts in (matched(own, glm) for own in models)
    ]
    first, *others = (response_of(own[0]) for _, own in parsed)
    for other in others:
        if other.expression != first.expression:
            raise SplinefitError(
                f"The formulas have different responses, {first.label} and {other.label}, whose "
                "errors cannot be compared. Give them all the same one."
            )
    return parsed


def _fit_whole(rows: CommonRows, specification: Specification) -> FittedModel:
    try:
        return rows.fit(specification, warn=True)
    except SplinefitError as error:
        raise SplinefitError(f"In {specification.formula.text}: {error}") from None


def _units(groups: Any, data: Any, used: Integers) -> Integers:
    """For each row that is used, the code of what it is held out with."""
    if groups is None:
        return np.arange(len(used))
    return as_labels(_complete_column("groups", groups, data, used)).codes


def _times(time: Any, data: Any, used: Integers) -> Floats:
    label = time if isinstance(time, str) else "that is given"
    return numbers_of(as_times(_complete_column("time", time, data, used), label), label)


def _complete_column(option: str, given: Any, data: Any, used: Integers) -> Column:
    if isinstance(given, str):
        column = read_table(data, [given])[given].take(used)
    else:
        column = given_column(option, given, data).take(used)
    return require_complete(option, column)


def _table(
    models: Sequence[FittedModel], errors: Floats, std_errors: Floats, scoring: Likelihood | None
) -> pd.DataFrame:
    edf = np.array([model.posterior.edf.sum() for model in models])
    positions, best = np.arange(len(models)), int(np.argmin(errors))
    near = positions[errors <= errors[best] + np.nan_to_num(std_errors[best])]
    simplest = min(near, key=lambda i: (round(edf[i], 6), errors[i]))
    table = pd.DataFrame(
        {
            "edf": edf,
            "error": errors,
            "std_error": std_errors,
            "best": (positions == best) & np.isfinite(errors),
            "one_se": (positions == simplest) & np.isfinite(errors),
        },
        index=pd.Index([model.specification.text for model in models], name="formula"),
    )
    family = scoring and scoring.family
    measure = f"mean deviance, {family.description}" if family else "mean of -2 log density"
    # A run of ever larger models is a curve. Any other list is read by its formulas.
    is_curve = len(edf) > 3 and bool((np.diff(edf) > 1e-6).all())
    return Recipe(
        "path",
        x=["edf"] if is_curve else [],
        y="error",
        y_label=f"Held-out {'mean squared error' if isinstance(family, Gaussian) else measure}",
        marks={"best": "least error", "one_se": "one-standard-error choice"},
    ).attach(table)
