"""Whole models: their estimates, and that these belong with their design and rows."""

import contextlib
from typing import Any, TypeAlias

import numpy as np

from splinefit.data.checks import Kind, kind_of
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.specification import Sampling, Selection, Specification
from splinefit.designs.training import Training
from splinefit.errors import Finding, SplinefitError, collecting_notes
from splinefit.fitting.backfitting.local_scoring import Iteration
from splinefit.fitting.model import FittedModel
from splinefit.fitting.search.criteria import METHODS
from splinefit.fitting.statistics import FitStatistics
from splinefit.formula import evaluate
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.prediction.smoothers.model import (
    Observations,
    RowResults,
    SmoothedModel,
    SmoothedRows,
)
from splinefit.prediction.smoothers.smooths import LoessSmooth, WaveletSmooth
from splinefit.selection.stepwise import Move, SelectedModel
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_between, require_shapes
from splinefit.storage.kinds.classes import require_classes
from splinefit.storage.kinds.formulas import EXPRESSION
from splinefit.storage.kinds.likelihoods import describe_likelihood
from splinefit.storage.kinds.posteriors import build_posterior
from splinefit.storage.kinds.survival import check_survival
from splinefit.storage.records import Record
from splinefit.storage.schema import KINDS, declare
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.variables import columns_of

Model: TypeAlias = FittedModel | SmoothedModel[Any]


def _describe_specification(asked: Specification) -> dict[str, Any]:
    selection = {"method": asked.selection.method, "gamma": asked.selection.gamma}
    smooths = {"select": asked.smooths.select, "knots": asked.smooths.knots}
    smooths["sp"] = asked.smooths.sp or {}
    formulas = {"formula": asked.formula, "further_formulas": asked.formulas[1:]}
    return {
        **formulas,
        "likelihood": describe_likelihood(asked.likelihood),
        **selection,
        **smooths,
        **vars(asked.sampling),
    }


def _build_specification(saved: Any) -> Specification:
    require(saved.method in METHODS and saved.gamma > 0, "the method")
    require(saved.formula.response is not None, "the formula")
    formulas = saved.formula, *saved.further_formulas
    require(len(formulas) == len(saved.likelihood.parameters), "the formulas")
    selection = Selection(saved.method, saved.gamma)
    smooths = SmoothSettings(saved.select, saved.knots, saved.sp)
    return Specification(
        formulas,
        saved.likelihood,
        saved.weights,
        selection,
        smooths,
        Sampling(saved.cov_type, saved.cluster, saved.strata, saved.is_survey),
        saved.correlation,
        labels=saved.labels,
    )


declare(
    "specification",
    Specification,
    formula=e.one("formula"),
    further_formulas=e.optional(e.many(e.one("formula")), ()),
    likelihood=e.some("likelihood"),
    weights=e.optional(EXPRESSION),
    method=e.TEXT,
    gamma=e.NUMBER,
    select=e.FLAG,
    knots=e.by_name(e.ANYTHING),
    sp=e.optional(e.by_name(e.many(e.NUMBER)), {}),
    cov_type=e.optional(e.choice("HC0", "HC1", "HC2", "HC3"), ""),
    cluster=e.optional(EXPRESSION),
    strata=e.optional(EXPRESSION),
    is_survey=e.optional(e.FLAG, False),
    correlation=e.optional(e.one("autoregression")),
    labels=e.optional(e.by_name(e.TEXT), {}),
    describe=_describe_specification,
    build=_build_specification,
)


declare(
    "fit statistics",
    n_rows=e.WHOLE,
    deviance=e.NUMBER,
    null_deviance=e.NUMBER,
    pearson=e.NUMBER,
    scale=e.NUMBER,
    criterion_scale=e.NUMBER,
    log_likelihood=e.NUMBER,
    n_certain=e.WHOLE,
    design_effects=e.optional(e.by_name(e.NUMBER), {}),
    events=e.optional(e.one("event statistics")),
    check=lambda own: require(own.n_rows > 0 and not own.scale < 0, "the scale or the rows' count"),
)
declare("iteration", Iteration, round=e.WHOLE, cycles=e.WHOLE, deviance=e.NUMBER, change=e.NUMBER)
declare(
    "finding",
    Finding,
    topic=e.TEXT,
    statement=e.TEXT,
    term=e.TEXT,
    remedy=e.TEXT,
    levels=e.many(e.TEXT),
)
declare("move", Move, action=e.TEXT, term=e.TEXT, edf=e.NUMBER, deviance=e.NUMBER, score=e.NUMBER)
declare("stepwise search", criterion=e.TEXT, path=e.many(e.one("move")))


def describe_model(model: Model) -> Record:
    return Record(
        "gam" if isinstance(model, FittedModel) else "smoother",
        specification=model.specification,
        design=model.design,
        response=model.response,
        **(_describe_gam(model) if isinstance(model, FittedModel) else _describe_smoother(model)),
        n_dropped=model.n_dropped,
        notes=model.notes,
        marginals=model.kept_marginals,
        rows=model.training,
    )


def _common_fields(saved: Any) -> dict[str, Any]:
    return {
        "specification": saved.specification,
        "design": saved.design,
        "response": saved.response,
        "n_dropped": saved.n_dropped,
        "notes": saved.notes,
        "kept_marginals": saved.marginals,
    }


def _describe_gam(model: FittedModel) -> dict[str, Any]:
    statistics, search = model.statistics, None
    if isinstance(model, SelectedModel):
        search = Record("stepwise search", criterion=model.criterion, path=model.path)
    numbers = {name: getattr(statistics, name) for name in KINDS["fit statistics"].entries}
    return {
        "likelihood": describe_likelihood(model.likelihood),
        "posterior": model.posterior,
        "statistics": Record("fit statistics", **numbers),
        "criterion": statistics.criterion[0],
        "criterion_value": statistics.criterion[1],
        "converged": model.converged,
        "history": model.history,
        "findings": model.findings,
        "stepwise": search,
        "correlation": model.correlation,
        "cross_tables": model.kept_cross_tables,
        "baseline": model.kept_baseline,
    }


def _build_gam(saved: Any) -> FittedModel:
    criterion, likelihood = (saved.criterion, saved.criterion_value), saved.likelihood
    statistics = FitStatistics(**vars(saved.statistics), criterion=criterion)
    parameters = tuple(predictor.parameter for predictor in saved.design.predictors)
    asked = saved.specification.likelihood
    require(parameters == likelihood.parameters, "the linear predictors")
    if isinstance(likelihood.family, ClassFamily):
        require_classes(likelihood.family, asked, saved.response, len(parameters))
    else:
        require(parameters == asked.parameters, "the linear predictors")
    fields: dict[str, Any] = _common_fields(saved) | {
        "likelihood": likelihood,
        "posterior": build_posterior(saved.posterior, saved.design, likelihood, statistics),
        "statistics": statistics,
        "converged": saved.converged,
        "history": saved.history,
        "findings": saved.findings,
        "training": saved.rows,
        "correlation": saved.correlation,
        "kept_cross_tables": saved.cross_tables,
        "kept_baseline": saved.baseline,
    }
    serial = saved.correlation, saved.specification.correlation, saved.response.series
    require(len({own is None for own in serial}) == 1, "the correlation")
    if profile := saved.correlation and saved.correlation.profile:
        require(len(profile.shifts) == fields["posterior"].is_estimated.sum() + 1, "rho's profile")
    if search := saved.stepwise:
        return SelectedModel(**fields, criterion=search.criterion, path=search.path)
    return FittedModel(**fields)


def _check_gam(model: FittedModel) -> None:
    _check_columns(model, model.training)
    check_survival(model)
    for predictor, formula in zip(model.design.predictors, model.formulas, strict=True):
        sources = {term.source for term in predictor.terms}
        require(sources <= {term.label for term in formula.terms}, "the sources of the terms")
    if isinstance(model.family, Quantile):
        tuning = model.family._tuning
        require(tuning is not None and len(tuning.log_spread) == model.design.size, "the spread")
    for table in model.kept_cross_tables:
        require(set(table.low) <= set(columns_of(model.design.variables)), "a cross table's names")
        for name, codes in table.low.items():
            if isinstance(known := model.marginals[name].values, Labels):
                require_between(codes, 0, len(known.levels) - 1, "a cross table's levels")


def _describe_smoother(model: SmoothedModel[Any]) -> dict[str, Any]:
    return {"smooth": model.smooth, "nobs": model.nobs}


def _describe_smoother_rows(rows: SmoothedRows) -> dict[str, Any]:
    own = rows.results
    results = {"eta": own.eta, "weights": own.weights, "leverage": own.leverage}
    return {"observed": rows.observed.training, **results}


def _build_smoother(saved: Any) -> SmoothedModel[Any]:
    design, smooth, rows, fitted = saved.design, saved.smooth, saved.rows, None
    dimension = len(smooth.curve.hoods.points.scale) if isinstance(smooth, LoessSmooth) else 1
    require(len(design.variables) == dimension, "the predictors of the smoother")
    if rows is not None:
        require_shapes(rows, {"n": rows.observed.n_kept}, eta="n")
        require(rows.leverage is not None or isinstance(smooth, WaveletSmooth), "the leverage")
        results = RowResults(rows.eta, rows.weights, rows.leverage)
        fitted = SmoothedRows(Observations(design, rows.observed), results)
    model = SmoothedModel(smooth=smooth, nobs=saved.nobs, training=fitted, **_common_fields(saved))
    _check_columns(model, rows and rows.observed)
    return model


_MODEL: dict[str, Any] = {
    "specification": e.one("specification"),
    "design": e.one("design"),
    "response": e.one("response"),
    "n_dropped": e.WHOLE,
    "notes": e.many(e.TEXT),
    "marginals": e.optional(e.by_name(e.one("marginal"))),
}

declare(
    "gam",
    **_MODEL,
    likelihood=e.some("likelihood"),
    posterior=e.one("posterior"),
    statistics=e.one("fit statistics"),
    criterion=e.TEXT,
    criterion_value=e.NUMBER,
    converged=e.FLAG,
    history=e.many(e.one("iteration")),
    findings=e.many(e.one("finding")),
    stepwise=e.optional(e.one("stepwise search")),
    correlation=e.optional(e.one("serial correlation")),
    rows=e.optional(e.one("rows")),
    cross_tables=e.optional(e.many(e.one("cross table")), ()),
    baseline=e.optional(e.one("baseline hazard")),
    build=_build_gam,
    check=_check_gam,
)
declare(
    "smoother",
    **_MODEL,
    smooth=e.some("smooth"),
    nobs=e.WHOLE,
    rows=e.optional(e.one("smoother rows")),
    build=_build_smoother,
)
declare(
    "smoother rows",
    SmoothedRows,
    observed=e.one("rows"),
    eta=e.floats("n"),
    weights=e.floats("n"),
    leverage=e.optional(e.floats("n")),
    describe=_describe_smoother_rows,
    build=lambda saved: saved,
)
declare(
    "contents",
    model=e.one("gam", "smoother"),
    index=e.optional(e.some("index")),
    has_own_index=e.optional(e.FLAG, True),
    trials=e.many(e.one("trial")),
)


def _check_columns(model: Model, training: Training | None) -> None:
    """Every variable can be made of columns of the kinds that the design records."""
    kinds, variables = model.design.kinds, (*model.design.variables, *model.response.variables)
    require({*columns_of(variables), *model.specification.columns} <= kinds.keys(), "the columns")
    blank = Table({name: _blank(kind) for name, kind in kinds.items()}, 1)
    for variable in variables:
        # A function may refuse a missing value. Any other error shows a call that is malformed.
        with contextlib.suppress(SplinefitError), collecting_notes(warn=False):
            evaluate(variable.expression, blank)
    if training is not None:
        _check_rows(model, training)
    if training is None or model.kept_marginals is not None:
        for name in columns_of(model.design.variables):
            marginal = (model.kept_marginals or {}).get(name)
            require(marginal and kind_of(marginal.values) == kinds[name], "the columns' marginals")


def _blank(kind: Kind) -> Column:
    missing = np.array([np.nan])
    if kind.holds == "labels":
        return Labels(np.array([-1]), ())
    if kind.holds == "dates":
        return Dates(missing, kind.time_zone)
    return Numbers(missing) if kind.holds == "numbers" else Logicals(missing)


def _check_rows(model: Model, training: Training) -> None:
    table, frame = in_memory(training.rows, "a file").table, in_memory(training.frames, "a file")
    for name, kind in model.design.kinds.items():
        require(name in table.columns and kind_of(table[name]) == kind, "the training columns")
    for variable in (*model.design.variables, *model.response.variables):
        column = frame.columns.get(variable.key)
        if variable.role == "cluster":
            require(isinstance(column, Labels), "the clusters")
        elif variable.levels is None:
            is_date = variable.role == "time" and isinstance(column, Dates)
            require(isinstance(column, Numbers) or is_date, "the training rows")
            require(np.isfinite(variable.values(frame)).all(), "the training rows")
        else:
            require(isinstance(column, Labels) and column.levels == variable.levels, "the levels")
    require(np.isfinite(y_of(frame) + weights_of(frame)).all(), "the training response")
