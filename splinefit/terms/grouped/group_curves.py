"""A random curve for each group: ``bs="fs"``, and a tensor product with a margin of ``bs="re"``.

The curve's basis is rotated until its penalties are diagonal. Each group then has independent
coefficients, and is eliminated like any other random effect.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.spline_space import combined, expanded
from splinefit.bases.thin_plate_surface import exponents_below, monomials_of
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, counted, note, warn
from splinefit.records import record, value_record
from splinefit.terms.areas import Areas
from splinefit.terms.constraints import diagonalise
from splinefit.terms.grouped.mixed import group_part
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.limits import MOST_BLOCK_CELLS, MOST_RANDOM_EFFECTS, require_size
from splinefit.terms.parts import Curve, Spline, product_columns
from splinefit.terms.penalized.curves import require_one_penalty
from splinefit.terms.penalized.given_sp import lams_per_sp, squared_row_sum, with_sp
from splinefit.terms.phrases import by_clause, edf_text, joined, names
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import By, make_penalty, per_margin
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.tensors import Blocks
from splinefit.terms.term import Naming, Term
from splinefit.terms.variables import Variable


@record
class GroupCurves(RandomTerm):
    """Its parts are the groups, one or more curves, and any ``by=``."""

    aspects: tuple[str, ...] = ()
    """The ways in which the curves differ, such as their level. Each has a standard deviation."""
    aspect_weights: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """A row an aspect: its variance, as a weighted sum of those of a group's coefficients."""

    @property
    def named_effects(self) -> dict[str, tuple[int, float]]:
        pairs = zip(self.aspects, self.aspect_weights, strict=True)
        single = ((name, weights) for name, weights in pairs if name in ("level", "slope"))
        return {name: (int(own.argmax()), math.sqrt(own.max())) for name, own in single}

    @property
    def spread_caption(self) -> str:
        return (
            f"The sd of a group's {self.aspects[-1]} is the root mean square over the rows of "
            f"{'what is left of ' * (len(self.aspects) > 1)}its departure from the population."
        )

    @property
    def spread_labels(self) -> tuple[list[str], list[str]]:
        return [f"{self.label} {aspect}" for aspect in self.aspects], []

    def spread(self, parameters: Floats) -> tuple[Floats, Floats]:
        return np.sqrt(self.aspect_weights @ self.covariance(parameters).diagonal()), np.empty(0)

    def signal_to_noise(self, parameters: Floats, information: Floats) -> Floats:
        return (self.aspect_weights > 0) @ super().signal_to_noise(parameters, information)

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        return curves_phrase(self, "a random", edf, label_of)


def curves_phrase(term: Term, kind: str, edf: list[float], label_of: Naming) -> str:
    groups = joined([label_of(variable.label) for variable in term.group_variables])
    bases = " by ".join(dict.fromkeys(curve.description for curve in term.curves))
    sizes = " by ".join(str(curve.size) for curve in term.curves)
    levels = counted(term.n_groups, "level")
    details = f"{levels}, {bases} basis of dimension {sizes}, {edf_text(edf)}"
    variables = joined([names(curve, label_of) for curve in term.curves])
    by = by_clause(term, label_of)
    return f"{kind} smooth of {variables} for each level of {groups}{by} ({details})"


@value_record
class GroupCurvesPlan(ABC):
    label: str
    curve: SmoothPlan
    """Of one group."""
    groups: tuple[Variable, ...]
    by: By | None
    options: dict[str, Any]
    is_group_guessed: bool = False
    """Whether no variable is a factor, so that only their order tells which holds ids."""
    least_size = 0

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.curve.inputs, *self.groups, *([self.by.variable] if self.by else []))

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            term = replace(self._term(sample), shared_id=str(self.options.get("id", "")))
            return self.by.apply(term, sample) if self.by else [term]

    @abstractmethod
    def _term(self, sample: Sample) -> Term: ...


class _Prior(NamedTuple):
    """Of one group's coefficients."""

    curves: tuple[Curve, ...]
    roughness: Floats
    """A row for each smoothing parameter."""
    aspects: dict[str, Floats]
    lams_per_sp: Callable[[], Floats]
    """It makes a pass."""


_Diagonalised = tuple[list[Floats], Floats, Callable[[], Floats]]
"""Each margin's combinations, the penalties on their products, and `_Prior.lams_per_sp`."""


class _RandomCurvesPlan(GroupCurvesPlan):
    @abstractmethod
    def _prior(self, sample: Sample) -> _Prior: ...

    def _term(self, sample: Sample) -> Term:
        groups = group_part(self.groups, sample)
        curves, roughness, aspects, units = self._prior(self.curve.rows(sample))
        width = roughness.shape[1]
        most = min(MOST_RANDOM_EFFECTS, MOST_BLOCK_CELLS // width)
        require_size(groups.size * width, "Use a smaller k.", most=most)
        per_margin("lam", self.options.get("lam"), len(roughness), "penalties")
        penalty = make_penalty(roughness.repeat(groups.size, axis=1), self.options, select=False)
        if penalty is None or not penalty.is_penalized.all():
            raise SplinefitError(
                "with lam=0 or fx=True the curves are not random. Leave that out, or use by= for "
                "a separate curve for each level."
            )
        parts, kinds = (groups, *curves), dict.fromkeys(curve.description for curve in curves)
        term = GroupCurves(
            self.label,
            f"random curves, {' by '.join(kinds)}",
            parts,
            sample.means(parts),
            penalty=penalty,
            aspects=tuple(aspects),
            aspect_weights=np.array(list(aspects.values())),
        )
        return with_sp(term, self.options, units()) if self.curve.has_sp else term


class FactorSmoothPlan(_RandomCurvesPlan):
    """One smoothing parameter for the roughness, and one for each polynomial that it leaves free.

    The polynomials are orthonormal over the rows, and the rest is orthogonal to them. So a curve's
    level, slope and shape are independent, wherever the variable has its origin.
    """

    def _prior(self, sample: Sample) -> _Prior:
        (curve,) = self.curve.parts(sample)
        require_one_penalty(curve.basis, "a group's curve")
        rotation, (roughness,) = diagonalise([curve.basis.penalty_root])
        is_free, variables = roughness == 0, curve.variables
        free, rough, count = rotation[:, is_free], rotation[:, ~is_free], int(is_free.sum())
        low, high = np.transpose([sample.range(variable) for variable in variables])
        exponents = _first_monomials(len(variables), count)

        def with_powers(frame: Table) -> Floats:
            x = np.column_stack([variable.values(frame) for variable in variables])
            powers = monomials_of((x - low) / (high - low), exponents)
            return np.vstack([powers.T, curve.columns(frame)])

        powers, R = np.hsplit(sample.triangle(with_powers, variables, count + curve.size), [count])
        polynomials = _orthonormal_like(powers, R, free)
        rough = rough - polynomials @ (R @ polynomials).T @ (R @ rough)
        weights = np.hstack([rough, polynomials])
        own = np.eye(curve.size)[curve.size - count :]  # picks out each polynomial
        aspects = {"level": own[0]} if count else {}
        if count > 1 and len(variables) == 1:
            sd = (high - low)[0] * abs(powers[1, 1])
            aspects["slope"] = own[1] / sd**2
        aspects["shape"] = np.sum((R @ weights) ** 2, axis=0) * (
            1 - own[: len(aspects)].sum(axis=0)
        )

        def units() -> Floats:
            """mgcv's rough functions are orthogonal, equally rough, and of mean square one."""
            equal = rough / np.sqrt(roughness[~is_free])
            _, sizes, axes = np.linalg.svd(R @ equal)
            mean_square = np.mean(sizes**2)
            theirs = np.hstack([equal @ axes.T / np.sqrt(mean_square), polynomials])
            return squared_row_sum([curve], sample, theirs) * np.append(mean_square, [1] * count)

        return _Prior((_rotated(curve, weights),), np.vstack([roughness, own]), aspects, units)


def _first_monomials(dimension: int, count: int) -> Integers:
    """Their exponents, by degree."""
    order = next(
        own for own in itertools.count(1) if math.comb(own + dimension - 1, dimension) >= count
    )
    exponents = exponents_below(dimension, order)
    return exponents[np.argsort(exponents.sum(axis=1), kind="stable")][:count]


def _orthonormal_like(targets: Floats, R: Floats, free: Floats) -> Floats:
    """Combinations of `free` that make ``R @ free`` orthonormal, each spanning one more target."""
    Q, triangle = np.linalg.qr(R @ free)
    turn, sizes = np.linalg.qr(Q.T @ targets)
    return free @ np.linalg.solve(triangle, turn * np.copysign(1, sizes.diagonal()))


@value_record
class RandomTensorPlan(_RandomCurvesPlan):
    """The groups' margin penalizes the size of every coefficient, so no direction is left free."""

    margins: tuple[int, ...] = ()
    """The groups' places among the margins."""

    def _prior(self, sample: Sample) -> _Prior:
        margins = self.curve.parts(sample)
        diagonalised = self._ridges if self.curve.function == "t2" else self._sum_of_margins
        weights, roughness, units = diagonalised(margins, sample)
        curves = tuple(map(_rotated, margins, weights))
        size = math.prod(curve.size for curve in curves)
        R = sample.triangle(lambda frame: product_columns(curves, frame), self.curve.inputs, size)
        return _Prior(curves, roughness, {"curve": np.sum(R**2, axis=0)}, units)

    def _ridges(self, margins: Sequence[Curve | Areas], sample: Sample) -> _Diagonalised:
        blocks = Blocks.of(margins, sample, self.options, n_random=len(self.margins))
        if not blocks.ridges.any(axis=0).all():
            raise SplinefitError('ord= cannot leave out part of a random curve. Use ti, or "fs".')
        return (
            blocks.weights,
            blocks.ridges,
            lambda: np.full(len(blocks.ridges), blocks.squared_row_sum(margins, sample)),
        )

    def _sum_of_margins(self, margins: Sequence[Curve | Areas], sample: Sample) -> _Diagonalised:
        roots = [margin.basis.penalty_root for margin in margins]
        places = np.subtract(self.margins, np.arange(len(self.margins)))
        return (
            [diagonalise([root])[0] for root in roots],
            np.insert(diagonalise(roots)[1], places, 1.0, axis=0),
            lambda: np.insert(
                lams_per_sp(margins, sample), places, squared_row_sum(margins, sample)
            ),
        )


def _rotated(curve: Curve | Areas, weights: Floats) -> Curve:
    if isinstance(curve.basis, RadialBasis):
        return Curve(curve.variables, combined(curve.basis, weights))
    assert isinstance(curve.basis, PiecewiseBasis)
    return Spline(curve.variables, expanded(combined(curve.basis, weights)))


def tell_guessed_ids(plans: Sequence[object]) -> None:
    """If another smooth runs along the variable that was taken for ids, the guess may be wrong."""
    smoothed = {v.label for plan in plans if isinstance(plan, SmoothPlan) for v in plan.inputs}
    for plan in plans:
        if isinstance(plan, GroupCurvesPlan) and plan.is_group_guessed:
            name = plan.groups[0].label
            (warn if name in smoothed else note)(
                f"{plan.label} has no factor, so its last variable, {name}, holds the groups. Put "
                "factor() around the ids, to confirm or to change that."
            )
