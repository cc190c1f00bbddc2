"""The bases that a smooth's options ask for: one, or one for each margin."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from splinefit.bases import adaptive
from splinefit.bases.margins import tensor_margin
from splinefit.bases.options import flag, is_number, without_rounding_ties
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.registry import CYCLIC_BASES, ON_POINTS, SMOOTH_BASES, SURFACE_BASES
from splinefit.bases.spatial.duchon import scaled_thin_plate
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.spline_space import combined
from splinefit.bases.thin_plate import mgcv_coordinates
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, about, listing, note, require_choice, suggestion, warn
from splinefit.records import value_record
from splinefit.terms.areas import Areas, learn_areas
from splinefit.terms.constraints import complement
from splinefit.terms.limits import require_size
from splinefit.terms.parts import Curve, curve
from splinefit.terms.penalized.points import among_given, points_along, points_over
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import (
    By,
    SmoothSettings,
    per_margin,
)
from splinefit.terms.tensors import margins_of
from splinefit.terms.variables import Variable

_MARGIN_SIZE = 5
"""For each variable of a margin."""
_CUBIC = ("cr", "cs", "cc")
_THIN_PLATE_FOR = {"cr": "tp", "ps": "tp", "cs": "tp", "cp": "tp"}
"""mgcv's choice for a margin of several variables, where one ``bs=`` is given for all."""
_SOAP_FILMS = ("so", "sw", "sf")
_SCAM_SHAPES = {
    "mpi": "increasing",
    "mpd": "decreasing",
    "cx": "convex",
    "cv": "concave",
    "micx": ["increasing", "convex"],
    "micv": ["increasing", "concave"],
    "mdcx": ["decreasing", "convex"],
    "mdcv": ["decreasing", "concave"],
}
_ADAPTABLE = ("ps", "cr", "cc", "cp")


@value_record
class CurvesPlan:
    label: str
    function: str
    inputs: tuple[Variable, ...]
    by: By | None
    options: dict[str, Any]
    settings: SmoothSettings

    @property
    def has_sp(self) -> bool:
        """Whether its smoothing may be given on mgcv's scale, which needs mgcv's coordinates."""
        return "sp" in self.options or bool(self.settings.sp)

    @property
    def extras(self) -> dict[str, Any]:
        return dict(self.options.get("xt", {}))

    @property
    def is_adaptive_surface(self) -> bool:
        return self.function == "s" and len(self.inputs) == 2 and self.options.get("bs") == "ad"

    @property
    def _needs_coordinates(self) -> bool:
        """Whether the penalty, or its scale, depends on which functions span a basis."""
        return self.has_sp or not flag("np", self.options.get("np", True))

    def parts(self, sample: Sample) -> tuple[Curve | Areas, ...]:
        if self.function != "s":
            return self._margins(sample)
        name = self.options.get("bs", "ss" if "df" in self.options else "tp")
        if self.is_adaptive_surface:
            return self._adaptive_margins(sample)
        if len(self.inputs) > 1:
            return (self._surface(name, sample),)
        variable = self.inputs[0]
        options = {key: self.options.get(key) for key in ("k", "m", "knots", "period")}
        if name == "mrf":
            return (self._areas(variable, sample, options),)
        return (
            curve([variable], self._basis(name, variable, sample.distribution(variable), options)),
        )

    def _areas(self, variable: Variable, sample: Sample, options: dict[str, Any]) -> Areas:
        for option in ("m", "knots", "period"):
            if options[option] is not None and self.function == "s":
                raise SplinefitError(f'bs="mrf" takes k= and xt=, but not {option}=. Leave it out.')
        k, default_k = options["k"], options.get("default_k")
        return learn_areas(variable, sample, self.extras, k=k, default_k=default_k)

    @property
    def _adapted(self) -> str:
        """The basis whose penalty an adaptive smooth varies."""
        require_choice("bs in xt", name := self.extras.get("bs", "ps"), _ADAPTABLE)
        return str(name)

    def _adaptive_margins(self, sample: Sample) -> tuple[Curve, ...]:
        names = [self._adapted] * 2
        given = {key: self._for_margins(key, names) for key in ("k", "knots", "period")}
        margins = []
        for j, variable in enumerate(self.inputs):
            options = {"default_k": adaptive.SURFACE_SIZE, **{key: given[key][j] for key in given}}
            basis = self._basis(names[j], variable, sample.distribution(variable), options)
            basis = replace(basis, description=f"adaptive {basis.description}")
            margins.append(curve([variable], basis))
        return tuple(margins)

    def _basis(
        self, name: object, variable: Variable, x: Distribution, options: dict[str, Any]
    ) -> PiecewiseBasis | RadialBasis:
        if _known_basis(name) not in SMOOTH_BASES:
            raise SplinefitError(
                f'bs="{name}" takes latitude and longitude: s(lat, lon, bs="sos").'
            )
        if name == "ad":
            m, options = options["m"], {**options, "m": None, "default_k": adaptive.CURVE_SIZE}
            plain = self._basis(self._adapted, variable, x, options)
            assert isinstance(plain, PiecewiseBasis)
            return adaptive.adaptive(plain, m)
        if name in _CUBIC and options.get("m") not in (None, 2):
            note(f'as in mgcv, m has no effect on bs="{name}". It has on "tp", "ps" and "cp".')
            options["m"] = None
        construct, x = SMOOTH_BASES[str(name)], without_rounding_ties(x)
        if options["knots"] is None:
            options["knots"] = self.settings.knots.get(variable.label)
        if name not in CYCLIC_BASES and options.pop("period") is not None:
            raise SplinefitError('period= is for a cyclic smooth. Add bs="cc".')
        if name in ("ds", "gp") and self._needs_coordinates:
            options["unscaled"] = True
        if name in ON_POINTS and options["knots"] is None:
            is_held = name in ("ds", "gp")
            options["points"] = points_along(x.values, self.extras, is_kernel_held=is_held)
        basis = construct(x, **options)
        if name not in CYCLIC_BASES and (basis.knots[0] >= x.high or basis.knots[-1] <= x.low):
            raise SplinefitError(
                f"the knots run from {basis.knots[0]:.10g} to {basis.knots[-1]:.10g}, but the "
                f"values from {x.low:.10g} to {x.high:.10g}. Give knots in the variable's units."
            )
        if name == "tp" and self._needs_coordinates and not basis.is_centred:
            assert isinstance(basis, PiecewiseBasis)
            return combined(basis, mgcv_coordinates(basis, x))
        return basis

    def _margins(self, sample: Sample) -> tuple[Curve | Areas, ...]:
        inputs = margins_of(self.inputs, self.options)
        count = len(inputs)
        names = per_margin("bs", self.options.get("bs", "cr"), count)
        given = {key: self._for_margins(key, names) for key in ("k", "m", "knots", "period")}
        if "m" not in self.options and any(k in (1, 2) and is_number(k) for k in given["k"]):
            warn(f"a k below 3 is too small, so every margin has k={_MARGIN_SIZE}, as in mgcv.")
            given["k"] = (None,) * count
        sizes = map(_margin_size, names, given["k"], given["knots"], map(len, inputs))
        require_size(math.prod(sizes), "Use fewer margins or smaller k.")
        if "ad" in names:
            raise SplinefitError('bs="ad" cannot be a margin, as in mgcv. Use bs="ps".')
        are_centred = per_margin("mc", self.options.get("mc", self.function == "ti"), count)
        margins = []
        for j, (name, own) in enumerate(zip(names, inputs, strict=True)):
            options = {"default_k": _MARGIN_SIZE ** len(own), **{k: given[k][j] for k in given}}
            with about(f"margin {', '.join(v.label for v in own)}", nested=True):
                if are_centred[j] not in (0, 1):
                    raise SplinefitError(f"mc must be True or False, not {are_centred[j]!r}.")
                margins.append(self._margin(name, own, sample, options, bool(are_centred[j])))
        require_size(math.prod(margin.size for margin in margins), "Use fewer knots.")
        return tuple(margins)

    def _margin(
        self,
        name: str,
        inputs: tuple[Variable, ...],
        sample: Sample,
        options: dict[str, Any],
        is_centred: bool,
    ) -> Curve | Areas:
        def centred(margin: Any) -> Any:
            if not is_centred or getattr(margin.basis, "is_centred", False):
                return margin
            return replace(margin, basis=combined(margin.basis, complement(sample.means([margin]))))

        margin: Curve | Areas
        if len(inputs) > 1:
            given = {key: value for key, value in options.items() if value is not None}
            plan = replace(self, inputs=inputs, options={**given, "xt": self.extras})
            margin = centred(plan._surface(_THIN_PLATE_FOR.get(name, name), sample))
            return margin
        (variable,) = inputs
        if name == "mrf":
            margin = centred(self._areas(variable, sample, options))
            return margin
        x = sample.distribution(variable)
        basis = self._basis(name, variable, x, options)
        require_one_penalty(basis, "a margin")
        basis = centred(curve(inputs, basis)).basis
        if self.function != "t2" and flag("np", self.options.get("np", True)):
            basis = tensor_margin(name, basis, x)
        return curve(inputs, basis)

    def _for_margins(self, option: str, names: Sequence[str]) -> tuple[Any, ...]:
        value = self.options.get(option)
        is_cyclic = [name in CYCLIC_BASES for name in names]
        if option == "period" and sum(is_cyclic) == 1 and not has_gaps_or_lists(value):
            return tuple(value if cyclic else None for cyclic in is_cyclic)
        if option == "knots" and value is not None and not has_gaps_or_lists(value):
            value = (value,)
            if len(names) > 1:
                raise SplinefitError("knots needs a list for each margin, as in [[0, 1, 2], None].")
        return per_margin(option, value, len(names))

    def _surface(self, name: object, sample: Sample) -> Curve:
        if _known_basis(name) not in SURFACE_BASES or self.options.keys() & {"df", "period"}:
            raise SplinefitError(
                "a smooth of several variables is a thin plate or the like, which takes k= but not "
                f"df= or period=. Its bs= is one of {listing(SURFACE_BASES)}, or 'ad' for two. For "
                "other bases use te(...)."
            )
        for variable in self.inputs:
            low, high = sample.range(variable)
            if low == high:
                raise SplinefitError(f"{variable.label} is constant. Remove it from the term.")
        rows, knots = sample.points(self.inputs), self._given_points()
        points = (
            points_over(rows, self.extras) if knots is None else among_given(knots, self.extras)
        )
        options = {key: self.options[key] for key in self.options.keys() & {"k", "m", "default_k"}}
        construct = SURFACE_BASES[str(name)]
        needs_coordinates = self.function != "s" or self.has_sp or "of_groups" in self.options
        if name == "tp" and needs_coordinates and not isinstance(options.get("m"), tuple):
            construct = scaled_thin_plate
        return curve(self.inputs, construct(points, rows, **options))

    def _given_points(self) -> np.ndarray | None:
        by_variable = tuple(self.settings.knots.get(variable.label) for variable in self.inputs)
        knots = self.options.get("knots", by_variable)
        if knots == (None,) * len(self.inputs):
            return None
        lists: Any = (
            knots if isinstance(knots, tuple) and len(knots) == len(self.inputs) else [None]
        )
        if not all(
            isinstance(values, tuple)
            and len(values) == len(lists[0])
            and all(map(is_number, values))
            for values in lists
        ):
            names = listing(variable.label for variable in self.inputs)
            raise SplinefitError(
                f"knots needs a list of numbers for each of {names}, all one length."
            )
        return np.array(lists, dtype=float).T


def require_one_penalty(basis: object, use: str) -> None:
    if getattr(basis, "penalty_weights", None) is not None:
        raise SplinefitError(
            f"as in mgcv, a basis with several penalties cannot be {use}. Give m one order."
        )


def _margin_size(name: str, k: object, knots: object, dimension: int) -> int:
    if is_number(k):
        return round(min(k, 10**9))
    if dimension > 1:
        return int(_MARGIN_SIZE**dimension)
    return len(knots) if isinstance(knots, tuple) and name in ("cr", "ss") else _MARGIN_SIZE


def _known_basis(name: object) -> str:
    known = dict.fromkeys([*SMOOTH_BASES, *SURFACE_BASES, "mrf"])
    if isinstance(name, str) and name in known:
        return name
    if name in ("fs", "sz"):
        raise SplinefitError(f'bs="{name}" is a whole term, as in s(x, g, bs="{name}").')
    remedy = suggestion(name, [*known, "re", "fs", "sz"])
    if name in _SOAP_FILMS:
        remedy = 'For a region with a boundary, divide it into areas and use bs="mrf".'
    if isinstance(name, str) and name in _SCAM_SHAPES:
        remedy = f"In its place write shape={_SCAM_SHAPES[name]!r}."
    raise SplinefitError(f"bs={name!r} is not supported. {remedy}")


def has_gaps_or_lists(value: object) -> bool:
    return isinstance(value, tuple) and any(v is None or isinstance(v, tuple) for v in value)
