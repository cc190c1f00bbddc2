"""Penalized smooths: ``s``, ``te``, ``ti`` and ``t2``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefit.bases.margins import tensor_margin
from splinefit.bases.options import is_number, without_rounding_ties
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.registry import CYCLIC_BASES, SMOOTH_BASES, SURFACE_BASES
from splinefit.bases.spatial.duchon import scaled_thin_plate
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.spline_space import combined
from splinefit.bases.thin_plate import mgcv_coordinates, note_subset
from splinefit.bases.thin_plate_surface import MOST_POINTS
from splinefit.data.columns import Numbers, Table
from splinefit.data.distribution import Distribution
from splinefit.data.points import points_of
from splinefit.errors import SplinefitError, about, listing, note, suggestion, warn
from splinefit.terms.areas import Areas, learn_areas
from splinefit.terms.constraints import centre, complement, diagonalise_bases
from splinefit.terms.given_sp import lams_per_sp, with_sp
from splinefit.terms.limits import asked_size, require_size
from splinefit.terms.parts import Curve, curve, product_columns, product_matrix
from splinefit.terms.penalties import DiagonalPenalty, Penalty
from splinefit.terms.phrases import smooth_phrase
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import (
    By,
    SmoothSettings,
    make_penalty,
    per_margin,
)
from splinefit.terms.tensors import Blocks, margins_of
from splinefit.terms.term import Naming, Term
from splinefit.terms.variables import Variable

_MARGIN_SIZE = 5
"""For each variable of a margin."""
_CUBIC = ("cr", "cs", "cc")
_THIN_PLATE_FOR = {"cr": "tp", "ps": "tp", "cs": "tp", "cp": "tp"}
"""mgcv's choice for a margin of several variables, where one ``bs=`` is given for all."""
_SOAP_FILMS = ("so", "sw", "sf")


class SmoothTerm(Term):
    def phrase(self, edf: list[float], label_of: Naming) -> str:
        if len(self.own_parts) == 1:
            return smooth_phrase(self, "smooth of", edf, label_of)
        kind = "interaction" if self.label.startswith(f"{self.prefix}ti(") else "smooth"
        return smooth_phrase(self, f"tensor-product {kind} of", edf, label_of)

    @property
    def captions(self) -> list[str]:
        point = [f"{self.label} is not centred: it is zero at {self.zero_at}."]
        return super().captions + point * bool(self.zero_at)

    @property
    def can_be_too_stiff(self) -> bool:
        return len(self.curves) == len(self.own_parts)

    def more_flexible(self, k: str) -> str:
        if self.penalty and self.penalty.is_given:
            return f"Its smoothness is fixed. Leave out df=, lam= or sp=, and try k={k}."
        return super().more_flexible(k)


@dataclass(frozen=True)
class SmoothPlan:
    label: str
    function: str
    inputs: tuple[Variable, ...]
    by: By | None
    options: dict[str, Any]
    settings: SmoothSettings
    pooled: tuple[tuple[Variable, ...], ...] = ()
    """The inputs of all the terms that have its ``id=``, if there are several."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.inputs, self.by.variable) if self.by else self.inputs

    @property
    def knotted(self) -> tuple[Variable, ...]:
        """The variables whose distributions place the knots."""
        numbers = tuple(variable for variable in self.inputs if variable.role == "number")
        is_surface = len(self.inputs) > 1 and (self.function == "s" or "d" in self.options)
        return () if is_surface or self.pooled else numbers

    @property
    def least_size(self) -> int:
        if self.function == "s":
            return max(asked_size(self.options.get("k")) - 2, 1)  # less a cycle's end, and centred
        with about(self.label):
            count = len(margins_of(self.inputs, self.options))
            sizes = per_margin("k", self.options.get("k"), count)
            names = per_margin("bs", self.options.get("bs"), count)
        margins = zip(sizes, names, strict=True)
        lost = self.function == "ti"
        size = math.prod(max(asked_size(k, 3) - (bs == "cc") - lost, 1) for k, bs in margins)
        return size if lost else size - 1

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            if self.by and not self.by.multiplies:
                self.by.with_levels(sample, self.least_size, at_least=True)
            rows = sample.pooled(self.inputs, self.pooled) if self.pooled else sample
            term = self._term(self.parts(rows), rows)
            return self.by.apply(term, sample) if self.by else [term]

    def parts(self, sample: Sample) -> tuple[Curve | Areas, ...]:
        if self.function != "s":
            return self._margins(sample)
        name = self.options.get("bs", "ss" if "df" in self.options else "tp")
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
        xt, k, default_k = self.options.get("xt"), options["k"], options.get("default_k")
        areas = learn_areas(variable, sample, xt, k=k, default_k=default_k)
        if self.function != "ti":
            return areas
        return replace(areas, basis=combined(areas.basis, complement(sample.means([areas]))))

    def _basis(
        self, name: object, variable: Variable, x: Distribution, options: dict[str, Any]
    ) -> PiecewiseBasis | RadialBasis:
        if _known_basis(name) not in SMOOTH_BASES:
            raise SplinefitError(
                f'bs="{name}" takes latitude and longitude: s(lat, lon, bs="sos").'
            )
        construct = SMOOTH_BASES[str(name)]
        if options["knots"] is None:
            options["knots"] = self.settings.knots.get(variable.label)
        if name not in CYCLIC_BASES and options.pop("period") is not None:
            raise SplinefitError('period= is for a cyclic smooth. Add bs="cc".')
        if name in ("ds", "gp") and "sp" in self.options:
            options["unscaled"] = True
        basis = construct(without_rounding_ties(x), **options)
        if name not in CYCLIC_BASES and (basis.knots[0] >= x.high or basis.knots[-1] <= x.low):
            raise SplinefitError(
                f"the knots run from {basis.knots[0]:.10g} to {basis.knots[-1]:.10g}, but the "
                f"values from {x.low:.10g} to {x.high:.10g}. Give knots in the variable's units."
            )
        if name == "tp" and "sp" in self.options and not basis.is_centred:
            assert isinstance(basis, PiecewiseBasis)
            return combined(basis, mgcv_coordinates(basis, without_rounding_ties(x)))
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
        margins: list[Curve | Areas] = []
        for j, (name, own) in enumerate(zip(names, inputs, strict=True)):
            options = {"default_k": _MARGIN_SIZE, **{key: given[key][j] for key in given}}
            with about(f"margin {', '.join(v.label for v in own)}", nested=True):
                if len(own) > 1:
                    margins.append(self._surface_margin(name, own, sample, options))
                    continue
                (variable,) = own
                if name in _CUBIC and options["m"] not in (None, 2):
                    note(f'as in mgcv, m has no effect on bs="{name}".')
                    options["m"] = None
                if name == "mrf":
                    margins.append(self._areas(variable, sample, options))
                    continue
                x = sample.distribution(variable)
                basis = self._basis(name, variable, x, options)
                if self.function == "ti" and not basis.is_centred:
                    basis = combined(basis, complement(sample.means([curve([variable], basis)])))
                if self.function != "t2":
                    basis = tensor_margin(name, basis, x)
                margins.append(curve([variable], basis))
        require_size(math.prod(margin.size for margin in margins), "Use fewer knots.")
        return tuple(margins)

    def _surface_margin(
        self, name: str, inputs: tuple[Variable, ...], sample: Sample, given: dict[str, Any]
    ) -> Curve:
        options = {key: value for key, value in given.items() if value is not None}
        options["default_k"] = _MARGIN_SIZE ** len(inputs)
        plan = replace(self, inputs=inputs, options=options)
        margin = plan._surface(_THIN_PLATE_FOR.get(name, name), sample)
        assert isinstance(margin.basis, RadialBasis)
        if self.function != "ti" or margin.basis.is_centred:
            return margin
        return curve(inputs, combined(margin.basis, complement(sample.means([margin]))))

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
                f"df= or period=. Its bs= is one of {listing(SURFACE_BASES)}. For other bases use "
                "te(...)."
            )
        for variable in self.inputs:
            low, high = sample.range(variable)
            if low == high:
                raise SplinefitError(f"{variable.label} is constant. Remove it from the term.")
        rows, points = sample.points(self.inputs), self._given_points()
        if points is None:
            points = (chosen := points_of(rows, MOST_POINTS)).rows
            if not chosen.complete:
                note_subset(len(points))
        options = {key: self.options[key] for key in self.options.keys() & {"k", "m", "default_k"}}
        construct = SURFACE_BASES[str(name)]
        needs_coordinates = self.function != "s" or "sp" in self.options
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
        return np.unique(np.array(lists, dtype=float).T, axis=0)

    def _term(self, parts: tuple[Curve | Areas, ...], sample: Sample) -> Term:
        transform, roughness = self._diagonalised(parts, sample)
        means = sample.means(parts) @ transform
        # ti's margins are centred already, and a multiplier's curve needs its constant.
        is_centred = self.function == "ti" or any(map(_is_centred, parts))
        is_centred |= self.function == "t2" and bool(roughness.any(axis=0).all())
        if "pc" in self.options or not (is_centred or (self.by and self.by.multiplies)):
            zero = self._at_point(parts) @ transform if "pc" in self.options else means
            centring, roughness = centre(zero, roughness)
            transform, means = transform @ centring, np.zeros(centring.shape[1])
        if "df" in self.options:
            penalty: Penalty | None = self._penalty_by_df(roughness)
        else:
            penalty = make_penalty(roughness, self.options, select=self.settings.select)
            if penalty is not None and "sp" in self.options:
                penalty = with_sp(penalty, self.options, lams_per_sp(parts, sample))
        kinds = " by ".join(dict.fromkeys(part.description for part in parts))
        description = kinds if len(parts) == 1 else f"tensor, {kinds}"
        term = SmoothTerm(self.label, description, parts, means, transform, penalty)
        shared_id, zero_at = self.options.get("id", ""), self.options.get("zero_at", "")
        return replace(term, shared_id=str(shared_id), zero_at=zero_at)

    def _diagonalised(
        self, parts: tuple[Curve | Areas, ...], sample: Sample
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.function != "t2":
            return diagonalise_bases([part.basis for part in parts])
        blocks = Blocks.of(parts, sample, self.options.get("full", False))
        return product_matrix(blocks.weights), blocks.ridges[blocks.is_rough > 0]

    def _at_point(self, parts: tuple[Curve | Areas, ...]) -> np.ndarray:
        pairs = zip(self.inputs, self.options["pc"], strict=True)
        point = {variable.key: Numbers(np.array([float(value)])) for variable, value in pairs}
        return product_columns(parts, Table(point, 1))[:, 0]

    def _penalty_by_df(self, roughness: np.ndarray) -> DiagonalPenalty:
        if clashing := [name for name in ("lam", "sp", "fx", "id") if name in self.options] + [
            "by"
        ] * bool(self.by):
            raise SplinefitError(
                f"df= sets the smoothing by itself, and cannot go with {clashing[0]}=."
            )
        if len(roughness) > 1:
            raise SplinefitError("df= cannot set several smoothing parameters. Use lam=.")
        df, least, most = self.options["df"], int((roughness == 0).sum()), roughness.size
        if not (is_number(df) and least < df < most):
            raise SplinefitError(
                f"df must be more than {least} and less than {most}, not {df!r}. For a straight "
                "line enter the variable alone, and for no penalty use lam=0."
            )
        return DiagonalPenalty.estimated(roughness, float(df))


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
    raise SplinefitError(f"bs={name!r} is not supported. {remedy}")


def _is_centred(part: Curve | Areas) -> bool:
    return isinstance(part.basis, PiecewiseBasis | RadialBasis) and part.basis.is_centred


def has_gaps_or_lists(value: object) -> bool:
    return isinstance(value, tuple) and any(v is None or isinstance(v, tuple) for v in value)
