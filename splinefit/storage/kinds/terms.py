"""Terms, their penalties, and the design that they make."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from splinefit.designs.design import Design, Predictor, in_order
from splinefit.designs.grouping import Grouping, factor_of
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_shapes, require_within
from splinefit.storage.kinds.bases import check_numeric
from splinefit.storage.kinds.formulas import VARIABLES
from splinefit.storage.kinds.smoothers import loess_lengths
from splinefit.storage.schema import declare
from splinefit.terms.backfitted.local import LocalTerm, LocalTrend
from splinefit.terms.backfitted.local_curves import NoiseBasis, NonparametricPart
from splinefit.terms.functional.signals import SignalTerm
from splinefit.terms.functional.sums import Summed, SummedTerm
from splinefit.terms.grouped.group_curves import GroupCurves
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.grouped.sum_to_zero import MOST_SEPARATE_LEVELS, LevelsPenalty, SumToZeroTerm
from splinefit.terms.limits import (
    MOST_COEFFICIENTS,
    MOST_CROSSED,
    MOST_EFFECTS_A_GROUP,
    MOST_RANDOM_EFFECTS,
)
from splinefit.terms.parametric import ParametricTerm
from splinefit.terms.parts import Spline
from splinefit.terms.penalties import CovariancePenalty, DensePenalty, DiagonalPenalty
from splinefit.terms.shaped import ShapedTerm, is_consistent
from splinefit.terms.smooths import SmoothTerm
from splinefit.terms.term import DevianceTest, Term

MOST_LOCAL_FUNCTIONS = 50_000_000
"""Of one term. It is a product over the term's parts, so a small file could make it any size."""


def _check_diagonal(penalty: DiagonalPenalty) -> None:
    require(len(penalty.lams) == 1 or (len(penalty.lams) and penalty.df is None), "a penalty")
    require((penalty.roughness >= 0).all(), "a penalty")


def _check_covariance(penalty: CovariancePenalty) -> None:
    require(1 < penalty.width <= MOST_EFFECTS_A_GROUP, "a penalty")
    require(0 < penalty.width * penalty.repeats <= MOST_RANDOM_EFFECTS, "a penalty")


declare(
    "diagonal penalty",
    DiagonalPenalty,
    roughness=e.finite("ls"),
    lams=e.floats("l"),
    df=e.optional(e.NUMBER),
    check=_check_diagonal,
)
declare(
    "dense penalty",
    DensePenalty,
    roughness=e.finite("lss"),
    lams=e.floats("l"),
    check=lambda penalty: require(len(penalty.lams), "a penalty"),
)
declare(
    "covariance penalty",
    CovariancePenalty,
    width=e.WHOLE,
    n_groups=e.WHOLE.held_as("repeats"),
    check=_check_covariance,
)


def _check_levels(penalty: LevelsPenalty) -> None:
    n_levels, width = penalty.contrasts.shape
    require(0 < width < n_levels <= MOST_SEPARATE_LEVELS, "a penalty")
    require(len(penalty.lams) - n_levels in (0, 1) and not (penalty.lams <= 0).any(), "a penalty")
    require(penalty.repeats > 0 and penalty.n_free >= 0, "a penalty")
    require_within(width * penalty.repeats + penalty.n_free, MOST_COEFFICIENTS, "coefficients")


declare(
    "levels penalty",
    LevelsPenalty,
    contrasts=e.finite("gc"),
    n_rough=e.WHOLE.held_as("repeats"),
    n_free=e.WHOLE,
    lams=e.floats("l"),
    check=_check_levels,
)


def _check_term(term: Term) -> None:
    require_within(term.n_local, MOST_LOCAL_FUNCTIONS, "local functions in one term")
    product = math.prod(part.size for part in term.parts)
    own = "p" if term.transform is None else "s"
    require_shapes(term, {"p": product}, means=own, transform="ps")
    require(term.size and product, "the size of a term")
    require(len(term.is_penalized) == term.size, "the size of a penalty")
    if term.is_parametric:
        require(term.transform is None and term.penalty is None, "a parametric term")
    else:
        require(term.parts, "the parts of a term")


def _declare_term(
    name: str, live: type[Term], check: Callable[[Any], None] | None = None, **own: e.Entry
) -> None:
    """With the entries that all terms have, and the kind's `own`."""

    def build(saved: Any) -> Term:
        entries = {own[k].attribute or k if k in own else k: v for k, v in vars(saved).items()}
        by = saved.parts[-1] if entries.pop("has_by") else None
        _check_term(term := live(**entries, by=by))
        return term

    declare(
        f"{name} term",
        live,
        label=e.TEXT,
        source=e.TEXT,
        prefix=e.optional(e.TEXT, ""),
        shared_id=e.optional(e.TEXT, ""),
        zero_at=e.optional(e.TEXT, ""),
        description=e.TEXT,
        parts=e.many(e.some("part")),
        means=e.finite("s"),
        factor_labels=e.many(e.TEXT),
        transform=e.optional(e.finite("ps")),
        has_by=e.FLAG,
        penalty=e.optional(e.some("penalty")),
        describe=lambda term: {"has_by": term.by is not None},
        build=build,
        check=check,
        **own,
    )


def _check_random(term: RandomTerm) -> None:
    """Its positions index a sparse matrix."""
    require(term.n_local == term.size and term.transform is None, "a random effect")
    if term.whitening is None:
        require(term.width == 1 and len(term.lam_roughness) == 1, "a random effect")
    else:
        penalty, (groups, _) = term.penalty, term.parts
        require(isinstance(penalty, CovariancePenalty) and groups.width == 1, "a random effect")
        require_shapes(term, {"q": term.width}, whitening="qq")
        require(getattr(penalty, "width", 0) == term.width, "a random effect")


def _check_group_curves(term: GroupCurves) -> None:
    groups, *others = term.parts
    require(term.n_local == term.size and term.transform is None, "a random effect")
    require(groups.width == 1 and term.group_variables == groups.variables, "a random effect")
    require(term.curves and all(part.width == part.size for part in others), "a random effect")
    require(isinstance(term.penalty, DiagonalPenalty), "a random effect")
    require(term.is_penalized.all(), "a random effect")
    require_shapes(term, {"c": len(term.aspects), "q": term.width}, aspect_weights="cq")


def _check_shaped(term: ShapedTerm) -> None:
    require(is_consistent(term.shape) and term.transform is not None, "a shape")
    require(len(term.own_parts) == 1 and isinstance(term.parts[0], Spline), "a shape")


def _check_sum_to_zero(term: SumToZeroTerm) -> None:
    require(term.transform is not None and term.curves == term.parts[:1], "a sum-to-zero term")
    require(term.group_parts and all(p.size > 1 for p in term.group_parts), "a sum-to-zero term")


def _check_local(term: LocalTerm) -> None:
    assert term.fitted
    require(len(term.trend.centre) == len(term.fitted.curve.hoods.points.centre), "a lo() term")


def _check_summed(term: SummedTerm) -> None:
    require(len(term.own_parts) == 1 and isinstance(term.parts[0], Summed), "a sum")


_declare_term("parametric", ParametricTerm)
_declare_term("smooth", SmoothTerm)
_declare_term("shaped", ShapedTerm, _check_shaped, shape=e.many(e.TEXT))
_declare_term("signal", SignalTerm)
_declare_term("summed", SummedTerm, _check_summed)
_declare_term("random", RandomTerm, _check_random, whitening=e.optional(e.finite("qq")))
_declare_term(
    "group curves",
    GroupCurves,
    _check_group_curves,
    aspects=e.many(e.TEXT),
    aspect_weights=e.finite("cq"),
)
_declare_term("sum to zero", SumToZeroTerm, _check_sum_to_zero)
_declare_term(
    "local", LocalTerm, _check_local, nonparametric=e.one("nonparametric fit").held_as("fitted")
)


def _check_trend(part: LocalTrend) -> None:
    check_numeric(part)
    dimension = len(part.variables)
    require(dimension <= MAX_PREDICTORS and part.degree in (1, 2), "a local regression")
    known = {"d": dimension, "m": math.comb(dimension + part.degree, dimension) - 1}
    require_shapes(part, known, centre="d", monomial_means="m")


def _check_noise(noise: NoiseBasis) -> None:
    require_shapes(noise, loess_lengths(noise.hoods), weights="n", trends="mc")


def _check_nonparametric(fit: NonparametricPart) -> None:
    known, own = loess_lengths(fit.curve.hoods), loess_lengths(fit.noise.hoods)
    require((own["d"], own["m"]) == (known["d"], known["m"]), "a local regression")
    known["c"] = fit.noise.totals.shape[1]
    require_shapes(fit, known, trend="m", at_points="n", root="ce")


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
    leverage=e.floats("n"),
    noise=e.one("local noise"),
    error_root=e.finite("ce").held_as("root"),
    nonlinear=e.one("deviance test"),
    whole=e.one("deviance test"),
    check=_check_nonparametric,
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
declare("deviance test", DevianceTest, deviance=e.NUMBER, df=e.NUMBER)


def _build_design(saved: Any) -> Design:
    require(saved.predictors and all(own.all_terms for own in saved.predictors), "the terms")
    design = Design(saved.predictors, saved.kinds, saved.ranges, strata=saved.strata)
    return replace(design, given_grouping=Grouping(saved.eliminated, saved.crossed))


def _check_design(design: Design) -> None:
    require(len(set(map(factor_of, design.eliminated))) <= 1, "the random effects")
    require(len(design.slices) == len(design.all_terms), "the labels of the terms")
    for own in (predictor.all_terms for predictor in design.predictors):
        require(own == in_order(own, None), "the order of the terms")
    require(len(design.all_terms) == len(design.listed), "the random effects")
    require(design.eliminated or not design.crossed, "the random effects")
    require(all(term.is_penalized.all() for term in design.eliminated), "the random effects")
    require_within(design.n_dense, MOST_COEFFICIENTS, "coefficients")
    require_within(design.n_corner - design.n_dense, MOST_CROSSED, "crossed effects")
    require(all(offset.role == "number" for offset in design.offsets), "the offsets")
    require(design.ranges.keys() <= design.kinds.keys(), "the ranges of the columns")
    levels = {variable.key: variable.levels for variable in design.variables}
    for part in (leaf for term in design.terms for whole in term.parts for leaf in whole.leaves):
        for variable in part.variables:
            known = levels[variable.key]
            require(variable.levels is known or variable.levels == known, "the levels")


declare(
    "predictor",
    Predictor,
    parameter=e.TEXT,
    terms=e.many(e.some("term")).held_as("all_terms"),
    offsets=VARIABLES,
)
declare(
    "design",
    Design,
    predictors=e.many(e.one("predictor")),
    kinds=e.by_name(e.one("column kind")),
    ranges=e.by_name(e.pair(e.NUMBER, e.NUMBER)),
    eliminated=e.optional(e.many(e.TEXT), ()),
    crossed=e.optional(e.many(e.TEXT), ()),
    strata=e.optional(VARIABLES, ()),
    describe=lambda design: design.grouping._asdict(),
    build=_build_design,
    check=_check_design,
)
