"""Whole models: their estimates, and that these belong with their design and rows."""

import contextlib
import math
from typing import Any, TypeAlias

import numpy as np

from splinefit.data.checks import Kind, kind_of
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.learn import Training
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import Finding, SplinefitError, collecting_notes
from splinefit.fitting.backfitting.local_scoring import Iteration
from splinefit.fitting.criteria import METHODS
from splinefit.fitting.estimation import Estimate
from splinefit.fitting.model import FittedModel, Specification
from splinefit.fitting.solver import Selection
from splinefit.fitting.statistics import FitStatistics
from splinefit.formula import evaluate
from splinefit.linalg import Arrow, Inverse
from splinefit.prediction.smoothers.model import FittedRows, Observations, RowResults, SmoothedModel
from splinefit.prediction.smoothers.smooths import LoessSmooth, WaveletSmooth
from splinefit.selection.stepwise import Move, SelectedModel
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_shapes
from splinefit.storage.kinds.formulas import EXPRESSION
from splinefit.storage.kinds.terms import describe_design
from splinefit.storage.records import Record
from splinefit.storage.schema import declare
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.variables import columns_of

Model: TypeAlias = FittedModel | SmoothedModel[Any]


def _describe_specification(asked: Specification) -> dict[str, Any]:
    selection = {"method": asked.selection.method, "gamma": asked.selection.gamma}
    smooths = {"select": asked.smooths.select, "knots": asked.smooths.knots}
    return {"parameter_formulas": {}, "cluster": None, **selection, **smooths}


def _build_specification(saved: Any) -> Specification:
    require(saved.method in METHODS and saved.gamma > 0, "the method")
    require(saved.formula.response is not None, "the formula")
    require(not saved.parameter_formulas and saved.cluster is None, "the specification")
    selection = Selection(saved.method, saved.gamma)
    smooths = SmoothSettings(saved.select, saved.knots)
    return Specification(saved.formula, saved.likelihood, saved.weights, selection, smooths)


declare(
    "specification",
    Specification,
    formula=e.one("formula"),
    parameter_formulas=e.optional(e.by_name(e.one("formula")), {}),
    likelihood=e.some("likelihood").held_as("model"),
    weights=e.optional(EXPRESSION),
    method=e.TEXT,
    gamma=e.NUMBER,
    select=e.FLAG,
    knots=e.by_name(e.ANYTHING),
    cluster=e.optional(EXPRESSION),
    describe=_describe_specification,
    build=_build_specification,
)


def _describe_information(matrix: Arrow) -> dict[str, Any]:
    return {"blocks": matrix.tail[:, None, None]}


def _build_information(saved: Any) -> Arrow:
    require_shapes(saved, border="tc", blocks="t11")
    return Arrow(saved.corner, saved.border, saved.blocks[:, 0, 0])


def _describe_covariance(inverse: Inverse) -> dict[str, Any]:
    return {"group_roots": np.sqrt(inverse.tail)[:, None, None], "df": None}


def _build_covariance(saved: Any) -> Inverse:
    """Only the search for smoothing parameters reads the log determinant."""
    require_shapes(saved, group_roots="t11")
    variances = saved.group_roots[:, 0, 0] ** 2
    require(saved.df is None and np.isfinite(variances).all(), "the covariance")
    return Inverse(saved.root, variances, math.nan)


declare(
    "information",
    Arrow,
    corner=e.finite("cc"),
    border=e.finite("tc"),
    blocks=e.finite("gqq"),
    describe=_describe_information,
    build=_build_information,
)
declare(
    "covariance",
    Inverse,
    root=e.finite("pr"),
    group_roots=e.finite("gqq"),
    df=e.optional(e.NUMBER),
    describe=_describe_covariance,
    build=_build_covariance,
)
declare(
    "posterior",
    Estimate,
    coefficients=e.finite("p"),
    active=e.flags("p"),
    whitening=e.finite("ww"),
    information=e.one("information"),
    penalty_parameters=e.floats("l").held_as("lams"),
    is_estimated=e.flags("l"),
    parameter_hessian=e.optional(e.floats("ee")).held_as("log_lam_hessian"),
    edf=e.finite("p"),
    covariance=e.one("covariance").held_as("inverse"),
    build=lambda saved: saved,
)
declare(
    "fit statistics",
    FitStatistics,
    n_rows=e.WHOLE,
    deviance=e.NUMBER,
    null_deviance=e.NUMBER,
    pearson=e.NUMBER,
    scale=e.NUMBER,
    criterion_scale=e.NUMBER,
    log_likelihood=e.NUMBER,
    n_certain=e.WHOLE,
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
        response=model.response,
        **(_describe_gam(model) if isinstance(model, FittedModel) else _describe_smoother(model)),
        n_dropped=model.n_dropped,
        notes=model.notes,
        marginals=model.kept_profiles,
        rows=model.training,
    )


def _common_fields(saved: Any) -> dict[str, Any]:
    return {
        "specification": saved.specification,
        "response": saved.response,
        "n_dropped": saved.n_dropped,
        "notes": saved.notes,
        "kept_profiles": saved.marginals,
    }


def _describe_gam(model: FittedModel) -> dict[str, Any]:
    found, search = model.estimate, None
    if isinstance(model, SelectedModel):
        search = Record("stepwise search", criterion=model.criterion, path=model.path)
    return {
        "design": describe_design(model.design, found.remainders),
        "likelihood": found.model,
        "posterior": found,
        "statistics": found.goodness,
        "criterion": found.criterion[0],
        "criterion_value": found.criterion[1],
        "converged": found.converged,
        "history": found.history,
        "findings": model.findings,
        "stepwise": search,
    }


def _build_gam(saved: Any) -> FittedModel:
    (design, remainders), posterior = saved.design, saved.posterior
    remainder_edf = np.zeros(design.size)
    for remainder in remainders:
        remainder_edf[design.slices[remainder.label].start] = remainder.df
    found = Estimate(
        model=saved.likelihood,
        coefficients=posterior.coefficients,
        active=posterior.active,
        inverse=posterior.covariance,
        information=posterior.information,
        whitening=posterior.whitening,
        lams=posterior.penalty_parameters,
        is_estimated=posterior.is_estimated,
        log_lam_hessian=posterior.parameter_hessian,
        criterion=(saved.criterion, saved.criterion_value),
        edf=posterior.edf,
        goodness=saved.statistics,
        converged=saved.converged,
        history=saved.history,
        remainders=remainders,
        remainder_edf=remainder_edf,
    )
    fields = _common_fields(saved)
    fields.update(design=design, estimate=found, findings=saved.findings, training=saved.rows)
    if search := saved.stepwise:
        return SelectedModel(**fields, criterion=search.criterion, path=search.path)
    return FittedModel(**fields)


def _check_gam(model: FittedModel) -> None:
    design, found = model.design, model.estimate
    known = {
        "p": design.size,
        "c": design.n_corner,
        "t": design.size - design.n_corner,
        "w": design.n_parametric,
        "l": sum(len(block.penalties) for block in design.blocks),
        "e": int(np.count_nonzero(found.is_estimated)),
    }
    require_shapes(found, known, coefficients="p", whitening="ww", lams="l", log_lam_hessian="ee")
    require_shapes(found.information, known, border="tc")
    require_shapes(found.inverse, known, root="pr", tail="t")
    edf = np.abs([found.edf, found.remainder_edf])
    require(edf.max() <= found.goodness.n_rows + design.size, "the edf")
    require(found.active[design.n_corner :].all(), "the random effect")
    n_extra = found.inverse.root.shape[1] - np.count_nonzero(found.active[: design.n_corner])
    widths = {remainder.root.shape[1] for remainder in found.remainders} or {0}
    require(widths == {n_extra}, "the shape of root")
    _check_columns(model, model.training)


def _describe_smoother(model: SmoothedModel[Any]) -> dict[str, Any]:
    return {"design": describe_design(model.design), "smooth": model.smooth, "nobs": model.nobs}


def _describe_smoother_rows(rows: FittedRows) -> dict[str, Any]:
    own = rows.results
    results = {"eta": own.eta, "weights": own.weights, "leverage": own.leverage}
    return {"observed": rows.observed.training, **results}


def _build_smoother(saved: Any) -> SmoothedModel[Any]:
    (design, _), smooth, rows, fitted = saved.design, saved.smooth, saved.rows, None
    dimension = len(smooth.curve.hoods.points.scale) if isinstance(smooth, LoessSmooth) else 1
    require(len(design.variables) == dimension, "the predictors of the smoother")
    if rows is not None:
        require_shapes(rows, {"n": rows.observed.n_kept}, eta="n")
        require(rows.leverage is not None or isinstance(smooth, WaveletSmooth), "the leverage")
        results = RowResults(rows.eta, rows.weights, rows.leverage)
        fitted = FittedRows(Observations(design, rows.observed), results)
    model = SmoothedModel(
        design=design, smooth=smooth, nobs=saved.nobs, training=fitted, **_common_fields(saved)
    )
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
    rows=e.optional(e.one("rows")),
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
    FittedRows,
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
    if training is None or model.kept_profiles is not None:
        for name in columns_of(model.design.variables):
            marginal = (model.kept_profiles or {}).get(name)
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
        if variable.levels is None:
            require(isinstance(column, Numbers), "the training rows")
            require(np.isfinite(variable.values(frame)).all(), "the training rows")
        else:
            require(isinstance(column, Labels) and column.levels == variable.levels, "the levels")
    require(np.isfinite(y_of(frame) + weights_of(frame)).all(), "the training response")
