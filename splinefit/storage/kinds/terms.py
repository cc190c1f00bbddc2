"""Terms, their penalties, and the design that they make."""

import math
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from splinefit.designs.design import Design
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_shapes, require_within
from splinefit.storage.kinds.bases import check_numeric
from splinefit.storage.kinds.formulas import VARIABLES
from splinefit.storage.kinds.smoothers import loess_lengths
from splinefit.storage.records import Record
from splinefit.storage.schema import declare
from splinefit.terms.limits import MOST_COEFFICIENTS
from splinefit.terms.local import LocalTrend, local_trend
from splinefit.terms.local_curves import DevianceTest, NoiseBasis, NonparametricPart
from splinefit.terms.parts import Signal
from splinefit.terms.term import Block, Penalty

MOST_LOCAL_FUNCTIONS = 50_000_000
"""Of one term. It is a product over the term's parts, so a small file could make it any size."""


def _describe_penalty(penalties: tuple[Penalty, ...]) -> Record:
    roughness = np.stack([own.roughness for own in penalties])
    lams = np.array([math.nan if own.lam is None else own.lam for own in penalties], float)
    return Record("diagonal penalty", roughness=roughness, lams=lams, df=penalties[0].df)


def _build_penalty(saved: Any) -> tuple[Penalty, ...]:
    require(len(saved.lams) == 1 or (len(saved.lams) and saved.df is None), "a penalty")
    lams = [None if math.isnan(lam) else lam for lam in saved.lams.tolist()]
    return tuple(
        Penalty(row, lam, saved.df) for row, lam in zip(saved.roughness, lams, strict=True)
    )


declare(
    "diagonal penalty",
    roughness=e.finite("ls"),
    lams=e.floats("l"),
    df=e.optional(e.NUMBER),
    build=_build_penalty,
)


class _Term(NamedTuple):
    block: Block
    nonparametric: NonparametricPart | None = None


def _kind_of(block: Block) -> str:
    if block.parts and isinstance(block.parts[0], Signal):
        return "signal"
    return "local" if local_trend(block) else block.kind


def _describe_term(block: Block, nonparametric: NonparametricPart | None) -> Record:
    return Record(
        f"{_kind_of(block)} term",
        label=block.label,
        source=block.term,
        description=block.description,
        parts=block.parts,
        means=block.means,
        factor_labels=block.factor_labels,
        transform=block.transform,
        has_by=block.by is not None,
        penalty=_describe_penalty(block.penalties) if block.penalties else None,
        nonparametric=nonparametric,
    )


def _build_term(kind: Literal["parametric", "smooth", "random"], saved: Any) -> _Term:
    require(saved.predictor == 0, "the predictor of a term")
    block = Block(
        label=saved.label,
        kind=kind,
        description=saved.description,
        parts=saved.parts,
        means=saved.means,
        factor_labels=saved.factor_labels,
        transform=saved.transform,
        penalties=saved.penalty or (),
        by=saved.parts[-1] if saved.has_by else None,
        term=saved.source,
    )
    _check_block(block)
    return _Term(block)


def _check_block(block: Block) -> None:
    require_within(block.n_local, MOST_LOCAL_FUNCTIONS, "local functions in one term")
    product = math.prod(part.size for part in block.parts)
    own = "p" if block.transform is None else "s"
    require_shapes(block, {"p": product}, means=own, transform="ps")
    require(block.size and product, "the size of a term")
    for penalty in block.penalties:
        require_shapes(penalty, {"s": block.size}, roughness="s")
    if block.kind == "parametric":
        require(block.transform is None, "a parametric term")
    else:
        require(block.parts, "the parts of a term")
    if block.kind == "random":  # its positions index a sparse matrix
        is_sparse = block.width == 1 and block.n_local == block.size and block.transform is None
        require(is_sparse and len(block.penalties) == 1, "a random effect")


def _build_signal(saved: Any) -> _Term:
    """With df= its columns are the basis's own, and it stands among the parametric terms."""
    return _build_term("parametric" if saved.transform is None else "smooth", saved)


_TERM: dict[str, Any] = {
    "label": e.TEXT,
    "source": e.TEXT,
    "description": e.TEXT,
    "predictor": e.optional(e.WHOLE, 0),
    "parts": e.many(e.some("part")),
    "means": e.finite("s"),
    "factor_labels": e.many(e.TEXT),
    "transform": e.optional(e.finite("ps")),
    "has_by": e.FLAG,
    "penalty": e.optional(e.some("penalty")),
}

declare("parametric term", **_TERM, build=partial(_build_term, "parametric"))
declare("smooth term", **_TERM, build=partial(_build_term, "smooth"))
declare("random term", **_TERM, build=partial(_build_term, "random"))
declare("signal term", **_TERM, build=_build_signal)


def _check_trend(part: LocalTrend) -> None:
    check_numeric(part)
    dimension = len(part.variables)
    require(dimension <= MAX_PREDICTORS and part.degree in (1, 2), "a local regression")
    known = {"d": dimension, "m": math.comb(dimension + part.degree, dimension) - 1}
    require_shapes(part, known, centre="d", monomial_means="m")


def _check_noise(noise: NoiseBasis) -> None:
    require_shapes(noise, loess_lengths(noise.hoods), weights="n", trends="mc")


def _build_nonparametric(saved: Any) -> "partial[NonparametricPart]":
    """It still lacks the label of its term."""
    known, own = loess_lengths(saved.curve.hoods), loess_lengths(saved.noise.hoods)
    require((own["d"], own["m"]) == (known["d"], known["m"]), "a local regression")
    known["c"] = saved.noise.totals.shape[1]
    require_shapes(saved, known, trend="m", at_points="n", error_root="ce")
    return partial(
        NonparametricPart,
        curve=saved.curve,
        trend=saved.trend,
        at_points=saved.at_points,
        own=saved.leverage,
        wobble=saved.noise,
        root=saved.error_root,
        nonlinear=saved.nonlinear,
        whole=saved.whole,
    )


def _build_local(saved: Any) -> _Term:
    block, fit = _build_term("smooth", saved).block, saved.nonparametric(label=saved.label)
    trend = local_trend(block)
    require(trend and len(trend.centre) == len(fit.curve.hoods.points.centre), "a lo() term")
    return _Term(block, fit)


declare("local term", **_TERM, nonparametric=e.one("nonparametric fit"), build=_build_local)
declare(
    "local trend part",
    LocalTrend,
    variables=VARIABLES,
    centre=e.floats("d"),
    spread=e.floats("d"),
    monomial_means=e.floats("m"),
    span=e.NUMBER,
    degree=e.WHOLE,
    check=_check_trend,
)
declare(
    "nonparametric fit",
    NonparametricPart,
    curve=e.one("loess curve"),
    trend=e.floats("m"),
    at_points=e.floats("n"),
    leverage=e.floats("n").held_as("own"),
    noise=e.one("local noise").held_as("wobble"),
    error_root=e.floats("ce").held_as("root"),
    nonlinear=e.one("deviance test"),
    whole=e.one("deviance test"),
    build=_build_nonparametric,
)
declare(
    "local noise",
    NoiseBasis,
    neighbourhoods=e.one("loess neighbourhoods").held_as("hoods"),
    weights=e.floats("n"),
    totals=e.floats("nc"),
    trends=e.floats("mc"),
    check=_check_noise,
)
declare("deviance test", DevianceTest, rise=e.NUMBER, df=e.NUMBER)


def describe_design(design: Design, nonparametric: tuple[NonparametricPart, ...] = ()) -> Record:
    by_label = {own.label: own for own in nonparametric}
    return Record(
        "design",
        terms=tuple(_describe_term(block, by_label.get(block.label)) for block in design.blocks),
        predictors=(Record("predictor", parameter="mu", offsets=design.offsets),),
        kinds=design.kinds,
        ranges=design.ranges,
    )


def _build_design(saved: Any) -> tuple[Design, tuple[NonparametricPart, ...]]:
    require([own.parameter for own in saved.predictors] == ["mu"], "the predictors")
    for block, nonparametric in saved.terms:
        require((local_trend(block) is None) == (nonparametric is None), "the lo() terms")
    blocks = tuple(term.block for term in saved.terms)
    design = Design(blocks, saved.predictors[0].offsets, saved.kinds, saved.ranges)
    _check_design(design)
    return design, tuple(term.nonparametric for term in saved.terms if term.nonparametric)


def _check_design(design: Design) -> None:
    require(0 < len(design.slices) == len(design.blocks), "the labels of the terms")
    require(design.blocks[: len(design.parametric)] == design.parametric, "the order of the terms")
    require_within(design.n_corner, MOST_COEFFICIENTS, "coefficients")
    require(all(offset.role == "number" for offset in design.offsets), "the offsets")
    require(design.ranges.keys() <= design.kinds.keys(), "the ranges of the columns")
    levels = {variable.key: variable.levels for variable in design.variables}
    for part in (part for block in design.blocks for part in block.parts):
        for own in part.variables:
            require(own.levels is levels[own.key] or own.levels == levels[own.key], "the levels")


declare("predictor", parameter=e.TEXT, offsets=VARIABLES)
declare(
    "design",
    terms=e.many(e.some("term")),
    predictors=e.many(e.one("predictor")),
    kinds=e.by_name(e.one("column kind")),
    ranges=e.by_name(e.pair(e.NUMBER, e.NUMBER)),
    build=_build_design,
)
