"""Bases, and the parts of terms."""

import math
from typing import Any

import numpy as np

from splinefit.bases import thin_plate_surface
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Basis
from splinefit.bases.spatial.kernels import KERNELS, Kernel
from splinefit.bases.spatial.markov_field import MarkovField
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.thin_plate import MOST_ASKED_POINTS, MOST_ORDER
from splinefit.bases.thin_plate_surface import ThinPlateSurface
from splinefit.bases.unpenalized.polynomial import (
    MOST_DEGREE,
    MOST_VARIABLES,
    PolynomialBasis,
    PolynomialSurface,
)
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_between, require_shapes
from splinefit.storage.kinds.formulas import VARIABLES
from splinefit.storage.schema import declare
from splinefit.terms.areas import Areas
from splinefit.terms.limits import MOST_EFFECTS_A_GROUP
from splinefit.terms.parts import (
    Cells,
    Contrasts,
    Curve,
    Indicators,
    Joined,
    Linear,
    Part,
    Signal,
    Spline,
)
from splinefit.terms.variables import distinct


def _check_piecewise(basis: PiecewiseBasis) -> None:
    require_shapes(basis, {"i": basis.breaks.size + 1}, origins="i")
    require(basis.polynomials.size and basis.combinations.size, "the size of a spline")
    last = len(basis.combinations) - basis.polynomials.shape[2]
    require_between(basis.first, 0, last, "the positions of a spline's functions")
    require((np.diff(basis.breaks) >= 0).all(), "the breaks")
    start, end = basis.period or (0, 1)
    require(0 < end - start < math.inf and 0 < basis.unit < math.inf, "the units of a spline")


def _check_surface(basis: ThinPlateSurface) -> None:
    n_knots, dimension = basis.knots.shape
    require(basis.size == len(basis.penalty_root) + len(basis.scales), "the size of a thin plate")
    require(0 < n_knots <= MOST_ASKED_POINTS, "the knots of a thin plate")
    require(1 < dimension <= thin_plate_surface.MOST_VARIABLES, "the variables of a thin plate")
    require(dimension // 2 < basis.order <= MOST_ORDER, "the order of a thin plate")
    require_between(basis.exponents, 0, basis.order, "the monomials of a thin plate")


def _check_kernel(kernel: Kernel) -> None:
    shapes = (1.5, 2.5, 3.5) if kernel.name == "Matern" else (kernel.shape,)
    require(kernel.shape in shapes and 0 <= kernel.shape <= 2 * MOST_ORDER, "a kernel")
    require(0 < kernel.reach < math.inf, "a kernel")


def _check_radial(basis: RadialBasis) -> None:
    n_knots, dimension = len(basis.knots), len(basis.centre)
    require(0 < n_knots <= MOST_ASKED_POINTS and basis.size, "the size of a radial basis")
    require(0 < dimension <= thin_plate_surface.MOST_VARIABLES, "the variables of a radial basis")
    require(dimension == 2 or not basis.on_sphere, "the variables of a radial basis")
    known = {"d": dimension + basis.on_sphere, "l": n_knots + len(basis.exponents)}
    require_shapes(basis, known, exponents="fd", combinations="ls")
    require_between(basis.exponents, 0, MOST_ORDER, "the monomials of a radial basis")


def _build_radial(saved: Any) -> RadialBasis:
    knots = saved.knots[:, 0] if saved.knots.shape[1] == 1 else saved.knots
    return RadialBasis(**{**vars(saved), "knots": knots})


def _check_products(basis: PolynomialSurface) -> None:
    require(1 < len(basis.margins) <= MOST_VARIABLES, "the variables of a polynomial")
    require_shapes(basis, {"d": len(basis.margins)}, degrees="fd")
    most = min(margin.size for margin in basis.margins)
    require_between(basis.degrees, 0, most, "the degrees of a polynomial")


declare(
    "piecewise basis",
    PiecewiseBasis,
    description=e.TEXT,
    knots=e.finite("k"),
    penalty_root=e.finite("rs"),
    breaks=e.finite("b"),
    origins=e.finite("i"),
    unit=e.NUMBER,
    polynomials=e.finite("idw"),
    first=e.integers("i"),
    combinations=e.finite("ls"),
    period=e.optional(e.pair(e.NUMBER, e.NUMBER)),
    check=_check_piecewise,
)
declare(
    "polynomial basis",
    PolynomialBasis,
    description=e.TEXT,
    centre=e.NUMBER,
    unit=e.NUMBER,
    constant=e.NUMBER,
    shifts=e.finite("d"),
    couplings=e.finite("d"),
    norms=e.finite("d"),
    check=lambda basis: require(basis.size <= MOST_DEGREE, "the degree of a polynomial"),
)
declare(
    "polynomial surface basis",
    PolynomialSurface,
    margins=e.many(e.one("polynomial basis")),
    degrees=e.integers("fd"),
    check=_check_products,
)
declare(
    "thin plate basis",
    ThinPlateSurface,
    description=e.TEXT,
    knots=e.finite("kd"),
    penalty_root=e.finite("rs"),
    centre=e.finite("d"),
    order=e.WHOLE,
    weights=e.finite("kr"),
    exponents=e.integers("fd"),
    scales=e.finite("f"),
    check=_check_surface,
)
declare(
    "kernel", Kernel, name=e.choice(*KERNELS), shape=e.NUMBER, reach=e.NUMBER, check=_check_kernel
)
declare(
    "radial basis",
    RadialBasis,
    description=e.TEXT,
    knots=e.finite("kd"),
    penalty_root=e.finite("rs"),
    kernel=e.one("kernel"),
    centre=e.finite("d"),
    exponents=e.integers("fp"),
    combinations=e.finite("ls"),
    on_sphere=e.FLAG,
    describe=lambda basis: {"knots": basis.knots.reshape(len(basis.knots), -1)},
    build=_build_radial,
    check=_check_radial,
)
declare("markov field", MarkovField, penalty_root=e.finite("rs"), combinations=e.finite("as"))


def _n_levels(part: Part) -> int:
    (variable,) = part.variables
    require(variable.role != "number" and variable.levels, "the levels of a factor")
    return len(variable.levels or ())


def _check_indicators(part: Indicators) -> None:
    require_between(part.chosen, 0, _n_levels(part) - 1, "the levels of a factor")


def _check_contrasts(part: Contrasts) -> None:
    require_shapes(part, {"l": _n_levels(part), "c": len(part.names)}, coding="lc")


def _check_cells(part: Cells) -> None:
    require(all(v.role == "group" and v.levels for v in part.variables), "the levels of a factor")
    require(part.size and (np.diff(part.chosen) > 0).all(), "the groups")
    for variable, codes in zip(part.variables, part.codes, strict=True):
        require_between(codes, 0, len(variable.levels or ()) - 1, "the levels of a factor")


def _build_joined(saved: Any) -> Joined:
    sizes = (math.prod(part.size for part in product) for product in saved.products)
    require(sum(sizes) == len(saved.names) <= MOST_EFFECTS_A_GROUP, "the effects of a group")
    variables = distinct(
        v for product in saved.products for part in product for v in part.variables
    )
    require(variables, "the variables of a term")
    return Joined(variables, saved.products, saved.names)


def check_numeric(part: Part) -> None:
    roles = {variable.role for variable in part.variables}
    require(roles == {"number"}, "the variables of a term")


def _dimension(basis: Basis) -> int:
    if isinstance(basis, RadialBasis):
        return len(basis.centre)
    return basis.knots.shape[1] if isinstance(basis, ThinPlateSurface | PolynomialSurface) else 1


def _check_curve(part: Curve) -> None:
    check_numeric(part)
    require(len(part.variables) == _dimension(part.basis), "the variables of a curve")


def _check_signal(part: Signal) -> None:
    check_numeric(part)
    require(_dimension(part.basis) == 1, "the basis of a signal")


declare("linear part", Linear, variables=VARIABLES, check=check_numeric)
declare(
    "indicators part",
    Indicators,
    variables=VARIABLES,
    chosen=e.integers("n"),
    check=_check_indicators,
)
declare(
    "contrasts part",
    Contrasts,
    variables=VARIABLES,
    coding=e.floats("lc"),
    names=e.many(e.TEXT),
    check=_check_contrasts,
)
declare(
    "areas part",
    Areas,
    variables=VARIABLES,
    basis=e.one("markov field"),
    check=lambda part: require(part.n_local == _n_levels(part), "the areas of a map"),
)
declare("cells part", Cells, variables=VARIABLES, chosen=e.integers("n"), check=_check_cells)
declare(
    "joined part",
    Joined,
    products=e.many(e.many(e.some("part"))),
    names=e.many(e.TEXT),
    build=_build_joined,
)
declare("curve part", Curve, variables=VARIABLES, basis=e.some("basis"), check=_check_curve)
declare(
    "spline part", Spline, variables=VARIABLES, basis=e.one("piecewise basis"), check=_check_curve
)
declare("signal part", Signal, variables=VARIABLES, basis=e.some("basis"), check=_check_signal)
