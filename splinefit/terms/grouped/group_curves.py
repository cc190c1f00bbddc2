"""A random curve for each group: ``bs="fs"``, and a tensor product with a margin of ``bs="re"``.

The curve's basis is rotated until its penalties are diagonal. Each group then has independent
coefficients, and is eliminated like any other random effect.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.spline_space import combined, expanded
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, counted, note, warn
from splinefit.terms.areas import Areas
from splinefit.terms.constraints import diagonalise
from splinefit.terms.given_sp import lams_per_sp, with_sp
from splinefit.terms.grouped.mixed import group_part
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.limits import MOST_BLOCK_CELLS, MOST_RANDOM_EFFECTS, require_size
from splinefit.terms.parts import Curve, Part, Spline, product_columns
from splinefit.terms.phrases import by_clause, edf_text, joined, names
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import By, make_penalty, per_margin
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.tensors import Blocks
from splinefit.terms.term import Naming, Term
from splinefit.terms.variables import Variable


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True)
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
            term = self._term(sample)
            return self.by.apply(term, sample) if self.by else [term]

    @abstractmethod
    def _term(self, sample: Sample) -> Term: ...


class _Prior(NamedTuple):
    """Of one group's coefficients."""

    curves: tuple[Curve, ...]
    roughness: Floats
    """A row for each smoothing parameter."""
    aspects: dict[str, Floats]
    unrotated: tuple[Part, ...] = ()
    """The curves as mgcv has them, for ``sp=``."""
    margin: int = 0


class _RandomCurvesPlan(GroupCurvesPlan):
    @abstractmethod
    def _prior(self, sample: Sample) -> _Prior: ...

    def _term(self, sample: Sample) -> Term:
        groups = group_part(self.groups, sample)
        curves, roughness, aspects, unrotated, at = self._prior(sample)
        width = roughness.shape[1]
        most = min(MOST_RANDOM_EFFECTS, MOST_BLOCK_CELLS // width)
        require_size(groups.size * width, "Use a smaller k.", most=most)
        per_margin("lam", self.options.get("lam"), len(roughness), "penalties")
        penalty = make_penalty(roughness.repeat(groups.size, axis=1), self.options, select=False)
        if penalty is not None and "sp" in self.options:
            margins = (*unrotated[:at], groups, *unrotated[at:])
            penalty = with_sp(penalty, self.options, lams_per_sp(margins, sample))
        if penalty is None or not penalty.is_penalized.all():
            raise SplinefitError(
                "with lam=0 or fx=True the curves are not random. Leave that out, or use by= for "
                "a separate curve for each level."
            )
        parts, kinds = (groups, *curves), dict.fromkeys(curve.description for curve in curves)
        return GroupCurves(
            self.label,
            f"random curves, {' by '.join(kinds)}",
            parts,
            sample.means(parts),
            penalty=penalty,
            aspects=tuple(aspects),
            aspect_weights=np.array(list(aspects.values())),
        )


class FactorSmoothPlan(_RandomCurvesPlan):
    """One smoothing parameter for the roughness, and one for each polynomial that it leaves free.

    The polynomials are orthonormal over the rows, and the rest is orthogonal to them. So a curve's
    level, slope and shape are independent, wherever the variable has its origin.
    """

    def _prior(self, sample: Sample) -> _Prior:
        (curve,) = self.curve.parts(sample)
        rotation, (roughness,) = diagonalise([curve.basis.penalty_root])
        is_free, (x,) = roughness == 0, curve.variables
        free, rough, count = rotation[:, is_free], rotation[:, ~is_free], int(is_free.sum())
        low, high = sample.range(x)

        def with_powers(frame: Table) -> Floats:
            powers = ((x.values(frame) - low) / (high - low)) ** np.arange(count)[:, None]
            return np.vstack([powers, curve.columns(frame)])

        powers, R = np.hsplit(sample.triangle(with_powers, [x], count + curve.size), [count])
        polynomials = _orthonormal_like(powers, R, free)
        rough = rough - polynomials @ (R @ polynomials).T @ (R @ rough)
        weights = np.hstack([rough, polynomials])
        own = np.eye(curve.size)[curve.size - count :]  # picks out each polynomial
        aspects = {"level": own[0]} if count else {}
        if count > 1:
            sd = (high - low) * abs(powers[1, 1])
            aspects["slope"] = own[1] / sd**2
        aspects["shape"] = np.sum((R @ weights) ** 2, axis=0) * (1 - own[:2].sum(axis=0))
        return _Prior((_rotated(curve, weights),), np.vstack([roughness, own]), aspects)


def _orthonormal_like(targets: Floats, R: Floats, free: Floats) -> Floats:
    """Combinations of `free` that make ``R @ free`` orthonormal, each spanning one more target."""
    Q, triangle = np.linalg.qr(R @ free)
    turn, sizes = np.linalg.qr(Q.T @ targets)
    return free @ np.linalg.solve(triangle, turn * np.copysign(1, sizes.diagonal()))


@dataclass(frozen=True)
class RandomTensorPlan(_RandomCurvesPlan):
    """The groups' margin penalizes the size of every coefficient, so no direction is left free."""

    margin: int = 0
    """The groups' place among the margins."""

    def _prior(self, sample: Sample) -> _Prior:
        margins = self.curve.parts(sample)
        if self.curve.function == "t2":
            weights, roughness, _ = Blocks.of(margins, sample, self.options.get("full", False))
        else:
            roots = [margin.basis.penalty_root for margin in margins]
            weights = [diagonalise([root])[0] for root in roots]
            roughness = np.insert(diagonalise(roots)[1], self.margin, 1.0, axis=0)
        curves = tuple(map(_rotated, margins, weights))
        size = math.prod(curve.size for curve in curves)
        R = sample.triangle(lambda frame: product_columns(curves, frame), self.curve.inputs, size)
        return _Prior(curves, roughness, {"curve": np.sum(R**2, axis=0)}, margins, self.margin)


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
