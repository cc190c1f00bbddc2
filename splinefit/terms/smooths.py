"""Penalized smooths: ``s``, ``te``, ``ti`` and ``t2``."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.adaptive import surface_roots
from splinefit.bases.options import is_number
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about
from splinefit.formula.operands import column_of
from splinefit.records import value_record
from splinefit.terms.areas import Areas
from splinefit.terms.constraints import centre, diagonalise_bases, diagonalise_several
from splinefit.terms.limits import asked_size
from splinefit.terms.parts import Curve, product_columns, product_matrix
from splinefit.terms.penalized.curves import CurvesPlan
from splinefit.terms.penalized.given_sp import column_sums, lams_per_sp, squared_row_sum, with_sp
from splinefit.terms.penalties import DiagonalPenalty, Penalty
from splinefit.terms.phrases import smooth_phrase
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import (
    make_penalty,
    per_margin,
)
from splinefit.terms.tensors import Blocks, margins_of
from splinefit.terms.term import Naming, Term
from splinefit.terms.variables import Variable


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


@value_record
class SmoothPlan(CurvesPlan):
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
        if self.is_adaptive_surface:
            return 1
        if self.function == "s":
            return max(asked_size(self.options.get("k")) - 2, 1)  # less a cycle's end, and centred
        with about(self.label):
            count = len(margins_of(self.inputs, self.options))
            sizes = per_margin("k", self.options.get("k"), count)
            names = per_margin("bs", self.options.get("bs"), count)
        margins = zip(sizes, names, strict=True)
        if "ord" in self.options:
            return 1
        lost = self.function == "ti"
        size = math.prod(max(asked_size(k, 3) - (bs == "cc") - lost, 1) for k, bs in margins)
        return size if lost else size - 1

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            if self.by and not self.by.multiplies:
                self.by.with_levels(sample, self.least_size, at_least=True)
            rows = self.rows(sample)
            term = self._term(self.parts(rows), rows)
            return self.by.apply(term, sample) if self.by else [term]

    def rows(self, sample: Sample) -> Sample:
        """On which its basis is built."""
        return sample.pooled(self.inputs, self.pooled) if self.pooled else sample

    def _term(self, parts: tuple[Curve | Areas, ...], sample: Sample) -> Term:
        transform, roughness, units = self._diagonalised(parts, sample)
        means = sample.means(parts) @ transform
        # ti's margins are centred already, and a multiplier's curve needs its constant.
        is_centred = self.function == "ti" or any(map(_is_centred, parts))
        is_centred |= self.function == "t2" and bool(roughness.any(axis=0).all())
        if "pc" in self.options or not (is_centred or (self.by and self.by.multiplies)):
            zero = self._at_point(parts) @ transform if "pc" in self.options else means
            by_constant = self.function == "t2" and "pc" not in self.options
            centring, roughness = centre(zero, roughness, by_constant=by_constant)
            transform, means = transform @ centring, np.zeros(centring.shape[1])
        if "df" in self.options:
            penalty: Penalty | None = self._penalty_by_df(roughness)
        else:
            penalty = make_penalty(roughness, self.options, select=self.settings.select)
        kinds = " by ".join(dict.fromkeys(part.description for part in parts))
        description = kinds if len(parts) == 1 else f"tensor, {kinds}"
        term = SmoothTerm(self.label, description, parts, means, transform, penalty)
        if self.has_sp and "df" not in self.options:
            term = with_sp(term, self.options, units())
        shared_id, zero_at = self.options.get("id", ""), self.options.get("zero_at", "")
        return replace(term, shared_id=str(shared_id), zero_at=zero_at)

    def _diagonalised(
        self, parts: tuple[Curve | Areas, ...], sample: Sample
    ) -> tuple[Floats, Floats, Callable[[], Floats]]:
        """A transform, the penalties after it, and a pass that finds their lams for an sp of 1."""
        if self.is_adaptive_surface:
            counts = per_margin("m", self.options.get("m"), 2)
            roots = surface_roots((parts[0].size, parts[1].size), counts)
            return (
                *diagonalise_several(roots),
                lambda: squared_row_sum(parts, sample) / column_sums(roots),
            )
        if self.function != "t2":
            bases = [part.basis for part in parts]
            return *diagonalise_bases(bases), lambda: lams_per_sp(parts, sample)
        blocks = Blocks.of(parts, sample, self.options)
        ridges, kept = blocks.ridges[blocks.orders > 0], blocks.ridges.any(axis=0)
        return (
            product_matrix(blocks.weights)[:, kept],
            ridges[:, kept] if len(ridges) else np.zeros((1, kept.sum())),
            lambda: np.full(len(ridges), blocks.squared_row_sum(parts, sample)),
        )

    def _at_point(self, parts: tuple[Curve | Areas, ...]) -> Floats:
        variables = [variable for part in parts for variable in part.variables]
        pairs = zip(variables, self.options["pc"], strict=True)
        point = {variable.key: variable.encode(column_of(value)) for variable, value in pairs}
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


def _is_centred(part: Curve | Areas) -> bool:
    return isinstance(part.basis, PiecewiseBasis | RadialBasis) and part.basis.is_centred
