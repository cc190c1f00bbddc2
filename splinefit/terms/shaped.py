"""Smooths of a known shape: ``s(x, shape="increasing")``."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.shapes import derivative_bounds, relative_slopes
from splinefit.errors import SplinefitError, about, require_choice
from splinefit.formula.syntax import as_tuple
from splinefit.records import record, value_record
from splinefit.terms.parts import Linear
from splinefit.terms.penalties import DiagonalPenalty
from splinefit.terms.phrases import joined, smooth_phrase
from splinefit.terms.sample import Sample
from splinefit.terms.smooths import SmoothPlan, SmoothTerm
from splinefit.terms.term import Naming, Term
from splinefit.terms.variables import Variable

SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
"""The order of a derivative, and its sign."""

_BASES = ("ps", "cr")
_LEAST_SLOPE = 0.1
"""Added to the slopes over their mean, so that a flat stretch may still bend."""


@record
class ShapedTerm(SmoothTerm):
    shape: tuple[str, ...] = ()

    has_shape: ClassVar[bool] = True

    @property
    def _basis(self) -> PiecewiseBasis:
        basis = self.curves[0].basis
        assert isinstance(basis, PiecewiseBasis)
        return basis

    def inequalities(self, *, is_link_increasing: bool) -> Floats:
        assert self.transform is not None
        rows = []
        for order, sign in map(SHAPES.__getitem__, self.shape):
            is_flipped = order == 1 and not is_link_increasing  # it describes the mean
            rows.append((-sign if is_flipped else sign) * derivative_bounds(self._basis, order))
        return np.vstack(rows) @ self.transform

    def adapted_to(self, coefficients: Floats) -> Self | None:
        """A monotone curve's bends count in proportion to its slope, so that it can rise steeply
        and then level off. That is the penalty of Pya and Wood (2015, Stat. Comput. 25, 543-559)
        on the log of the slope, to first order.
        """
        penalty, transform, basis = self.penalty, self.transform, self._basis
        is_monotone = any(SHAPES[name][0] == 1 for name in self.shape)
        if not (is_monotone and isinstance(penalty, DiagonalPenalty)):
            return None
        if transform is None or not np.isnan(penalty.lams).all():
            return None
        slopes = relative_slopes(basis, transform @ coefficients)
        root = basis.penalty_root @ transform / (slopes[:, None] + _LEAST_SLOPE)
        held, roughness = penalty.roughness[0] > 0, penalty.roughness.copy()
        rotation = np.eye(self.size)
        _, sizes, axes = np.linalg.svd(root[:, held])
        rotation[np.ix_(held, held)], roughness[0, held] = axes.T, sizes**2
        return replace(
            self,
            transform=transform @ rotation,
            means=self.means @ rotation,
            penalty=replace(penalty, roughness=roughness),
        )

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        return smooth_phrase(
            self, f"smooth, constrained to be {joined(self.shape)}, of", edf, label_of
        )

    @property
    def captions(self) -> list[str]:
        what = "the slope that it gives" if isinstance(self.by, Linear) else "it"
        shape = f"In {self.label}, {what} is {joined(self.shape)} by constraint, not as a finding."
        return [*super().captions, shape]

    def more_flexible(self, k: str) -> str:
        return f"The data may not be {joined(self.shape)}: leave out shape=, or try k={k}."


@value_record
class ShapedPlan:
    label: str
    smooth: SmoothPlan
    shape: tuple[str, ...]

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.smooth.variables

    @property
    def least_size(self) -> int:
        return self.smooth.least_size

    def learn(self, sample: Sample) -> list[Term]:
        terms = replace(self.smooth, label=self.label).learn(sample)
        with about(self.label):
            return [self._shaped(term) for term in terms]

    def _shaped(self, term: Term) -> Term:
        basis = term.curves[0].basis
        assert isinstance(basis, PiecewiseBasis)
        if basis.polynomials.shape[1] < 3:
            raise SplinefitError("shape= needs a spline of degree 2 or more. Raise m.")
        fields = {name: getattr(term, name) for name in term.__match_args__}
        fields["description"] = ", ".join([*self.shape, term.description])
        return ShapedTerm(**fields, shape=self.shape)


def plan_shaped(plan: SmoothPlan) -> ShapedPlan:
    options = {"bs": _BASES[0], **plan.options}
    shape = _read_shape(options.pop("shape"))
    if plan.function != "s" or len(plan.inputs) > 1:
        raise SplinefitError("shape= is for a smooth of one variable, as in s(x, shape=...).")
    if options["bs"] not in _BASES:
        raise SplinefitError(f'shape= needs bs="ps" or bs="cr", not {options["bs"]!r}.')
    if "df" in options:
        raise SplinefitError("a shape changes the df, so df= cannot fix them. Use lam= or k=.")
    return ShapedPlan(plan.label, replace(plan, options=options), shape)


def _read_shape(given: object) -> tuple[str, ...]:
    names = as_tuple(given)
    for name in names:
        require_choice("shape", name, tuple(SHAPES))
    if not is_consistent(names):
        raise SplinefitError(
            "shape takes one of increasing and decreasing, one of convex and concave, or one of "
            'each, as in shape=["increasing", "concave"].'
        )
    return tuple(name for name in SHAPES if name in names)


def is_consistent(shape: tuple[str, ...]) -> bool:
    return 0 < len(shape) == len({SHAPES[name][0] for name in shape if name in SHAPES})
