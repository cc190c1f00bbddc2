"""Whole models: that their design, estimates and rows belong together."""

import contextlib
from typing import Any

import numpy as np

from splinefit.data.checks import Kind, kind_of
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.learn import Training
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.fitting.criteria import METHODS
from splinefit.fitting.model import FittedModel
from splinefit.fitting.solver import Selection
from splinefit.formula import evaluate
from splinefit.likelihoods import ExponentialFamily
from splinefit.prediction.smoothers.model import SmoothedModel
from splinefit.prediction.smoothers.smooths import LoessSmooth, SplineSmooth, WaveletSmooth
from splinefit.storage.checks.data import Checks
from splinefit.storage.faults import require, require_finite, require_shapes
from splinefit.storage.records import Model
from splinefit.terms.local import local_trend
from splinefit.terms.variables import columns_of


def _gam(model: FittedModel) -> None:
    design, found = model.design, model.estimate
    known = {
        "p": design.size,
        "c": design.n_corner,
        "t": design.size - design.n_corner,
        "w": design.n_parametric,
        "l": sum(len(block.penalties) for block in design.blocks),
        "e": int(np.count_nonzero(found.is_estimated)),
    }
    require_shapes(found, known, coefficients="p", active="p", edf="p", remainder_edf="p")
    require_shapes(found, known, whitening="ww", lams="l", is_estimated="l", log_lam_hessian="ee")
    require_shapes(found.information, known, corner="cc", border="tc", tail="t")
    require_shapes(found.inverse, known, root="pr", tail="t")
    require_finite(found, "coefficients", "whitening", "edf", "remainder_edf")
    require_finite(found.information)
    require_finite(found.inverse)
    require(found.goodness.n_rows > 0, "the count of rows")
    require(not found.goodness.scale < 0, "the scale")
    require(np.abs(found.edf).max() <= found.goodness.n_rows + design.size, "the edf")
    require(found.active[design.n_corner :].all(), "the random effect")
    n_active = np.count_nonzero(found.active[: design.n_corner])
    n_extra = found.remainders[0].root.shape[1] if found.remainders else 0
    require(found.inverse.root.shape[1] == n_active + n_extra, "the shape of root")
    _remainders(model, n_extra)
    _columns(model, model.training)


def _remainders(model: FittedModel, n_extra: int) -> None:
    found = model.estimate
    trends = {block.label: own for block in model.design.blocks if (own := local_trend(block))}
    require({own.label for own in found.remainders} == trends.keys(), "the lo() terms")
    for remainder in found.remainders:
        trend, hoods = trends[remainder.label], remainder.curve.hoods
        require(len(trend.centre) == len(hoods.points.centre), "a lo() term")
        require(remainder.root.shape[1] == n_extra, "a lo() term")


def _smoother(model: SmoothedModel[Any]) -> None:
    smooth, rows = model.smooth, model.training
    require(isinstance(smooth, SplineSmooth | LoessSmooth | WaveletSmooth), "the smoother")
    dimension = len(smooth.curve.hoods.points.scale) if isinstance(smooth, LoessSmooth) else 1
    require(len(model.design.variables) == dimension, "the predictors of the smoother")
    _columns(model, None if rows is None else rows.observed.training)
    if rows is not None:
        require(rows.observed.design is model.design, "the smoother's rows")
        known = {"n": rows.observed.training.n_kept}
        require_shapes(rows.results, known, eta="n", weights="n", leverage="n")
        has_leverage = rows.results.leverage is not None
        require(has_leverage or isinstance(smooth, WaveletSmooth), "the smoother's leverage")


def _columns(model: Model, training: Training | None) -> None:
    """Every variable can be made of columns of the kinds that the design records."""
    kinds, variables = model.design.kinds, (*model.design.variables, *model.response.variables)
    require(model.specification.formula.response is not None, "the formula")
    require({*columns_of(variables), *model.specification.columns} <= kinds.keys(), "the columns")
    blank = Table({name: _blank(kind) for name, kind in kinds.items()}, 1)
    for variable in variables:
        # A function may refuse a missing value. Any other error shows a call that is malformed.
        with contextlib.suppress(SplinefitError), collecting_notes(warn=False):
            evaluate(variable.expression, blank)
    if training is not None:
        _rows(model, training)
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


def _rows(model: Model, training: Training) -> None:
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


def _response_model(model: ExponentialFamily) -> None:
    require(model.link.name in model.family.links, "the link")


CHECKS: Checks = {
    FittedModel: _gam,
    SmoothedModel: _smoother,
    ExponentialFamily: _response_model,
    Selection: lambda own: require(own.method in METHODS and own.gamma > 0, "the method"),
}
