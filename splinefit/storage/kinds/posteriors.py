"""A model's coefficients, with their covariance and the curvature of the fit."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from splinefit.designs.design import Design
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.posterior import Covariance, Posterior
from splinefit.fitting.statistics import FitStatistics
from splinefit.likelihoods import Likelihood
from splinefit.linalg import Bordered, CrossedBordered, GroupBlocks, Root, SparseRoot
from splinefit.storage import entries as e
from splinefit.storage.faults import DamageError, require, require_between, require_shapes
from splinefit.storage.schema import declare
from splinefit.terms.backfitted.local import LocalTerm


def _by_group(blocks: GroupBlocks) -> np.ndarray:
    return np.moveaxis(blocks.values, 2, 0)


def _blocks(by_group: np.ndarray) -> GroupBlocks:
    return GroupBlocks(np.ascontiguousarray(np.moveaxis(by_group, 0, 2)))


def _describe_covariance(covariance: Covariance) -> dict[str, Any]:
    """With large crossed factors the root is huge, and the information gives it again."""
    root, df = covariance.root, covariance.df if covariance.description else None
    return {
        "root": root.columns,
        "group_roots": _by_group(root.groups),
        "df": df,
        "adds_to_inverse": isinstance(root, SparseRoot),
    }


def _describe_crossed(matrix: CrossedBordered) -> dict[str, Any]:
    entries = matrix.crossed.tocoo()
    places = {"rows": entries.row.astype(np.int64), "columns": entries.col.astype(np.int64)}
    return {"blocks": _by_group(matrix.groups), "values": entries.data, **places}


def _information(saved: Any, design: Design) -> Bordered:
    parts = saved.corner, saved.border, _blocks(saved.blocks)
    require(hasattr(saved, "values") == bool(design.crossed), "the information")
    if not design.crossed:
        return Bordered(*parts).split_at(design.level_positions)
    shape = design.size, design.n_corner - design.n_dense
    require_between(saved.rows, 0, shape[0] - 1, "the information")
    require_between(saved.columns, 0, shape[1] - 1, "the information")
    places = saved.rows.astype(np.intp), saved.columns.astype(np.intp)
    return CrossedBordered(*parts, sparse.csr_array((saved.values, places), shape))


declare(
    "information",
    Bordered,
    corner=e.finite("cc"),
    border=e.finite("tc"),
    blocks=e.finite("gqq"),
    describe=lambda matrix: {"blocks": _by_group(matrix.groups)},
    build=lambda saved: saved,
)
declare(
    "crossed information",
    CrossedBordered,
    corner=e.finite("cd"),
    border=e.finite("td"),
    blocks=e.finite("gqq"),
    rows=e.integers("n"),
    columns=e.integers("n"),
    values=e.finite("n"),
    describe=_describe_crossed,
    build=lambda saved: saved,
)
declare(
    "covariance",
    Covariance,
    root=e.finite("pr"),
    group_roots=e.finite("gqq"),
    estimator=e.optional(e.TEXT, "").held_as("description"),
    df=e.optional(e.NUMBER),
    adds_to_inverse=e.optional(e.FLAG, False),
    extra_root=e.optional(e.finite("xr")),
    describe=_describe_covariance,
    build=lambda saved: saved,
)
declare(
    "posterior",
    Posterior,
    coefficients=e.finite("p"),
    active=e.flags("p"),
    whitening=e.finite("ww"),
    information=e.one("information", "crossed information"),
    penalty_parameters=e.finite("l"),
    is_estimated=e.flags("l"),
    parameter_hessian=e.optional(e.floats("ee")),
    edf=e.finite("p"),
    covariance=e.one("covariance"),
    null_space=e.optional(e.finite("pn")),
    score_root=e.optional(e.finite("ps")),
    describe=lambda posterior: {"whitening": posterior.whitening.blocks[0].matrix},
    build=lambda saved: saved,
)


def build_posterior(
    saved: Any, design: Design, likelihood: Likelihood, statistics: FitStatistics
) -> Posterior:
    penalties = Penalties.of(design, saved.active)
    _check(saved, design, len(penalties.given))
    is_bounded = np.abs(saved.edf).max() <= statistics.n_rows + design.size
    # Where a fit has not converged, its observed information can give any edf.
    require(is_bounded or likelihood.infers_from_observed, "the edf")
    own, df = saved.covariance, saved.covariance.df
    n_extra = len(likelihood.extra) * likelihood.has_extra_derivatives
    require(n_extra == (0 if own.extra_root is None else len(own.extra_root)), "the covariance")
    if df is None and likelihood.known_scale is None:
        df = statistics.n_rows - float(saved.edf.sum())
    root = Root(own.root, _blocks(own.group_roots))
    given = np.where(saved.is_estimated, np.nan, saved.penalty_parameters)
    posterior = Posterior(
        coefficients=saved.coefficients,
        covariance=Covariance(root, statistics.scale, df, own.estimator, own.extra_root),
        edf=saved.edf,
        whitening=design.whitening(saved.whitening),
        information=_information(saved.information, design),
        penalties=replace(penalties, given=given),
        penalty_parameters=saved.penalty_parameters,
        parameter_hessian=saved.parameter_hessian,
        null_space=saved.null_space,
        score_root=saved.score_root,
    )
    if not own.adds_to_inverse:
        return posterior
    try:
        root = posterior.inverse_root.beside(own.root, last=True)
    except np.linalg.LinAlgError:
        raise DamageError("there is a fault in the information") from None
    return posterior.with_covariance(replace(posterior.covariance, root=root), saved.score_root)


def _check(saved: Any, design: Design, n_parameters: int) -> None:
    grouped, covariance = design.eliminated, saved.covariance
    known = {
        "p": design.size,
        "c": design.n_corner,
        "d": design.n_dense,
        "t": design.size - design.n_corner,
        "g": grouped[0].n_groups if grouped else 0,
        "q": sum(term.width for term in grouped) or 1,
        "w": design.n_parametric,
        "l": n_parameters,
        "e": int(np.count_nonzero(saved.is_estimated)),
    }
    require_shapes(saved, known, coefficients="p", whitening="ww", is_estimated="l")
    require_shapes(saved, known, parameter_hessian="ee")
    require_shapes(saved.information, known, corner="cd", border="td", blocks="gqq")
    require_shapes(covariance, known, root="pr", group_roots="gqq")
    require(saved.active[design.n_corner :].all(), "the random effect")
    require(bool(covariance.estimator) == (saved.score_root is not None), "the covariance")
    n_own = 0 if covariance.adds_to_inverse else np.count_nonzero(saved.active[: design.n_corner])
    n_extra = covariance.root.shape[1] - n_own
    n_extra -= 0 if covariance.extra_root is None else len(covariance.extra_root)
    fits = (term.fitted for term in design.terms if isinstance(term, LocalTerm))
    widths = {fit.root.shape[1] for fit in fits if fit} or {0}
    require(widths == {n_extra}, "the shape of root")
