"""Bases, the parts of terms, and the design that they make."""

import math

import numpy as np

from splinefit.bases import thin_plate_surface
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.polynomial import MOST_DEGREE, PolynomialBasis
from splinefit.bases.protocol import Basis
from splinefit.bases.thin_plate import MOST_ORDER, MOST_POINTS
from splinefit.bases.thin_plate_surface import ThinPlateSurface
from splinefit.designs.design import Design
from splinefit.designs.response import Response
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS
from splinefit.storage.checks.data import Checks
from splinefit.storage.faults import (
    require,
    require_between,
    require_finite,
    require_shapes,
    require_within,
)
from splinefit.terms.limits import MOST_COEFFICIENTS
from splinefit.terms.local import LocalTrend
from splinefit.terms.parts import Contrasts, Curve, Indicators, Linear, Part, Signal
from splinefit.terms.term import Block

MOST_LOCAL_FUNCTIONS = 50_000_000
"""Of one term. It is a product over the term's parts, so a small file could make it any size."""


def _piecewise(basis: PiecewiseBasis) -> None:
    require_shapes(
        basis,
        {"i": basis.breaks.size + 1},
        breaks="b",
        origins="i",
        first="i",
        polynomials="idw",
        combinations="ls",
        penalty_root="rs",
        knots="k",
    )
    require(basis.polynomials.size and basis.combinations.size, "the size of a spline")
    last = len(basis.combinations) - basis.polynomials.shape[2]
    require_between(basis.first, 0, last, "the positions of a spline's functions")
    require_finite(basis)
    require((np.diff(basis.breaks) >= 0).all(), "the breaks")
    start, end = basis.period or (0, 1)
    require(0 < end - start < math.inf and 0 < basis.unit < math.inf, "the units of a spline")


def _polynomial(basis: PolynomialBasis) -> None:
    require_shapes(basis, shifts="d", couplings="d", norms="d")
    require_finite(basis)
    require(basis.size <= MOST_DEGREE, "the degree of a polynomial")


def _surface(basis: ThinPlateSurface) -> None:
    require_shapes(
        basis, knots="kd", centre="d", weights="kr", exponents="fd", scales="f", penalty_root="rs"
    )
    require_finite(basis)
    n_knots, dimension = basis.knots.shape
    require(basis.size == len(basis.penalty_root) + len(basis.scales), "the size of a thin plate")
    require(0 < n_knots <= MOST_POINTS, "the knots of a thin plate")
    require(1 < dimension <= thin_plate_surface.MOST_VARIABLES, "the variables of a thin plate")
    require(dimension // 2 < basis.order <= MOST_ORDER, "the order of a thin plate")
    require_between(basis.exponents, 0, basis.order, "the monomials of a thin plate")


def _n_levels(part: Part) -> int:
    (variable,) = part.variables
    require(variable.role != "number" and variable.levels, "the levels of a factor")
    return len(variable.levels or ())


def _indicators(part: Indicators) -> None:
    require_shapes(part, chosen="n")
    require_between(part.chosen, 0, _n_levels(part) - 1, "the levels of a factor")


def _contrasts(part: Contrasts) -> None:
    require_shapes(part, {"l": _n_levels(part), "c": len(part.names)}, coding="lc")


def _numeric(part: Part) -> None:
    roles = {variable.role for variable in part.variables}
    require(roles == {"number"}, "the variables of a term")


def _dimension(basis: Basis) -> int:
    return basis.knots.shape[1] if isinstance(basis, ThinPlateSurface) else 1


def _curve(part: Curve) -> None:
    _numeric(part)
    require(len(part.variables) == _dimension(part.basis), "the variables of a curve")


def _signal(part: Signal) -> None:
    _numeric(part)
    require(_dimension(part.basis) == 1, "the basis of a signal")


def _local_trend(part: LocalTrend) -> None:
    _numeric(part)
    dimension = len(part.variables)
    require(dimension <= MAX_PREDICTORS and part.degree in (1, 2), "a local regression")
    known = {"d": dimension, "m": math.comb(dimension + part.degree, dimension) - 1}
    require_shapes(part, known, centre="d", spread="d", monomial_means="m")


def _block(block: Block) -> None:
    require_within(block.n_local, MOST_LOCAL_FUNCTIONS, "local functions in one term")
    product = math.prod(part.size for part in block.parts)
    own = "p" if block.transform is None else "s"
    require_shapes(block, {"p": product}, means=own, transform="ps")
    require_finite(block)
    require(block.size and product, "the size of a term")
    for penalty in block.penalties:
        require_shapes(penalty, {"s": block.size}, roughness="s")
        require_finite(penalty)
    if block.kind == "parametric":
        require(block.transform is None, "a parametric term")
    else:
        require(block.parts, "the parts of a term")
    if block.kind == "random":  # its positions index a sparse matrix
        is_sparse = block.width == 1 and block.n_local == block.size and block.transform is None
        require(is_sparse and len(block.penalties) == 1, "a random effect")
    require(block.by is None or block.by is block.parts[-1], "the by variable of a term")


def _design(design: Design) -> None:
    require(0 < len(design.slices) == len(design.blocks), "the labels of the terms")
    require(design.blocks[: len(design.parametric)] == design.parametric, "the order of the terms")
    require_within(design.n_corner, MOST_COEFFICIENTS, "coefficients")
    require(all(offset.role == "number" for offset in design.offsets), "the offsets")
    require(design.ranges.keys() <= design.kinds.keys(), "the ranges of the columns")
    levels = {variable.key: variable.levels for variable in design.variables}
    for part in (part for block in design.blocks for part in block.parts):
        for own in part.variables:
            require(own.levels is levels[own.key] or own.levels == levels[own.key], "the levels")


CHECKS: Checks = {
    PiecewiseBasis: _piecewise,
    PolynomialBasis: _polynomial,
    ThinPlateSurface: _surface,
    Linear: _numeric,
    Indicators: _indicators,
    Contrasts: _contrasts,
    Curve: _curve,
    Signal: _signal,
    LocalTrend: _local_trend,
    Block: _block,
    Design: _design,
    Response: lambda response: require(len(response.outcomes) in (1, 2), "the response"),
}
