"""The deviance as a function of the coefficients: from the data, or a quadratic in its place."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.fitting.passes import Batch, Passes
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.likelihood import ExtraMoves
from splinefit.linalg import BlockDiagonal, Bordered, Symmetric
from splinefit.records import record

RIDGE = 1e-10
"""A prior worth this share of the data's information pulls every coefficient towards zero.

It moves an ordinary fit by about that share. Where a level has no events it gives the fit an
optimum, at a probability near 1e-10, so that the other terms and their smoothness settle as usual.
"""

_LEVELLING_RIDGE = 1e-8
"""It stops such a parameter while its derivatives are still clear of rounding."""

_EXACT_CURVATURE_FLOPS = 2e9


class ExtraSlopes(NamedTuple):
    """In the extra parameters, at fixed coefficients: two derivatives of the deviance, and one of
    the score, a row a parameter.
    """

    gradient: Floats
    hessian: Floats
    scores: Floats


@record
class Expansion:
    """At `coefficients` + d, the deviance is near ``deviance - 2 score'd + d'information d``."""

    coefficients: Floats
    deviance: float
    score: Floats
    information: Bordered
    lowest: float = 0.0
    """The least that the deviance can be, which rounding must not take it past."""


@record
class WeightChanges:
    """How the information A = X'WX moves with the coefficients, as seen through a matrix G.

    `drift` is the gradient of trace(G A). Along given directions, `slopes` are the derivatives of A
    and `curvature` has the second derivatives of trace(G A). Those two may be left out.
    """

    drift: Floats
    slopes: Floats | None = None
    curvature: Floats | float = 0.0
    extra: ExtraSlopes | None = None
    extra_traces: Floats | None = None
    """If there are extra parameters: two derivatives of trace(G A) in each, as two rows."""
    greatest_form: float = math.inf
    """Of the rows' x'Gx."""


class Loss(Protocol):
    @property
    def is_quadratic(self) -> bool: ...

    @property
    def is_canonical(self) -> bool:
        """Whether the observed information is the expected one."""

    @property
    def noise(self) -> float:
        """The size of deviance that rounding alone can make."""

    def expand(self, coefficients: Floats, *, observed: bool = True) -> Expansion: ...

    def is_negligible(self, step: Floats) -> bool:
        """Whether `step` leaves the linear predictor as it is, even in rows of no information."""

    def weight_changes(
        self, coefficients: Floats, G: Symmetric, directions: Floats, *, observed: bool
    ) -> WeightChanges: ...

    def unseen_change(self, coefficients: Floats) -> float:
        """The change in trace(G A) at `coefficients` that `expand` does not show."""


@record
class Quadratic:
    """The deviance of least squares exactly, and of any other model near the `anchor`.

    A `drift` carries the first-order effect of the changing weights, so that a criterion made from
    this stand-in has the true gradient at the anchor.
    """

    anchor: Expansion
    data_noise: float
    drift: Floats | None = None
    is_quadratic: bool = True
    is_canonical: bool = True

    @property
    def noise(self) -> float:
        return self.data_noise + 1e-13 * abs(self.anchor.deviance)

    def expand(self, coefficients: Floats, *, observed: bool = True) -> Expansion:
        return moved(self.anchor, coefficients - self.anchor.coefficients)

    def is_negligible(self, step: Floats) -> bool:
        return True

    def weight_changes(
        self, coefficients: Floats, G: Symmetric, directions: Floats, *, observed: bool
    ) -> WeightChanges:
        return WeightChanges(np.zeros_like(coefficients) if self.drift is None else self.drift)

    def unseen_change(self, coefficients: Floats) -> float:
        if self.drift is None:
            return 0.0
        return float(self.drift @ (coefficients - self.anchor.coefficients))


def moved(expansion: Expansion, step: Floats) -> Expansion:
    """The same quadratic, about another point."""
    score = expansion.score - expansion.information @ step
    deviance = max(expansion.deviance - float(step @ (expansion.score + score)), expansion.lowest)
    coefficients = expansion.coefficients + step
    return Expansion(coefficients, deviance, score, expansion.information, expansion.lowest)


@record
class ExactLoss:
    """Each question is a pass over the data. `ridge` is the weak prior, one entry a coefficient."""

    passes: Passes
    likelihood: Likelihood
    noise: float
    null_deviance: float
    ridge: Floats | float = 0.0
    centre: Floats | float = 0.0
    """Of that prior."""
    is_quadratic: bool = False
    saturated: float | None = None
    """For least squares, the log likelihood of an exact fit at a scale of 1."""

    @property
    def is_canonical(self) -> bool:
        return self.likelihood.is_canonical

    def start(self, coefficients: Floats, constants: Floats) -> Expansion:
        """The least squares problem that IRLS begins with, written about `coefficients`.

        They come as near to the `constants` as the parametric terms can.
        """
        likelihood, layout = self.likelihood, self.passes.layout
        local = layout.to_rows(coefficients)
        are_met = all(predictor.has_intercept for predictor in layout.design.predictors)

        def summarise(batch: Batch) -> tuple[float, Floats, Bordered]:
            eta = likelihood.starting_eta(batch.y, batch.weights, constants)
            _, score, weight = likelihood.working(batch.y, eta, batch.weights, observed=False)
            if likelihood.has_own_units:  # residuals of zero say nothing of the spread or the shape
                score[1:] = 0
            gap = eta - batch.offset - (constants[:, None] if are_met else batch.rows.times(local))
            pull, own = np.einsum("abn,bn->an", weight, gap) + score, np.einsum("aan->an", weight)
            squares = float(
                np.vdot(pull, np.divide(pull, own, out=np.zeros_like(gap), where=own > 0))
            )
            return squares, batch.rows.transpose_times(pull), batch.rows.cross(weight)

        squares, score, cross = self.passes.total(summarise)
        return Expansion(
            coefficients, squares, layout.from_rows(score), layout.cross_from_rows(cross)
        )

    def with_ridge(self, start: Expansion) -> "ExactLoss":
        if not self.likelihood.may_separate:
            return self
        # A location or a spread has the response's units, in which zero means nothing.
        centre = start.coefficients if self.likelihood.has_own_units else 0.0
        ridge = np.where(self.levelling, _LEVELLING_RIDGE, RIDGE) * start.information.diagonal()
        return replace(self, ridge=ridge, centre=centre)

    @property
    def levelling(self) -> Booleans:
        """Marks the coefficients of the parameters in which the likelihood may level off."""
        design = self.passes.layout.design
        predictors = (design.predictors[k] for k in self.likelihood.levelling)
        return design.marks([term for own in predictors for term in own.all_terms])

    def expected(self, expansion: Expansion) -> Expansion:
        """The same, with the expected information."""
        if self.is_canonical:
            return expansion
        return self.expand(expansion.coefficients, observed=False)

    def expand(self, coefficients: Floats, *, observed: bool = True) -> Expansion:
        return self._expansion(coefficients, *self._sums(coefficients, observed, with_extra=False))

    def expand_in_extra(self, coefficients: Floats) -> tuple[Expansion, ExtraSlopes | None]:
        """From one pass, with the derivatives in any extra parameters."""
        if not self.likelihood.has_extra:
            return self.expand(coefficients), None
        deviance, score, cross, extra = self._sums(coefficients, True, with_extra=True)
        return self._expansion(coefficients, deviance, score, cross), self._extra_slopes(*extra)

    def _sums(self, coefficients: Floats, observed: bool, *, with_extra: bool) -> tuple[Any, ...]:
        likelihood, local = self.likelihood, self.passes.layout.to_rows(coefficients)

        def summarise(batch: Batch) -> tuple[Any, ...]:
            with np.errstate(over="ignore", invalid="ignore"):  # a decorator would not pickle
                rows, at = batch.rows, (batch.y, batch.rows.times(local) + batch.offset)
                own = likelihood.working(*at, batch.weights, observed=observed)
                sums = own.deviance, rows.transpose_times(own.scores), rows.cross(own.weights)
                if not with_extra:
                    return sums
                return *sums, _extra_sums(batch, likelihood.extra_moves(*at, batch.weights, own))

        return self.passes.total(summarise)

    def _extra_slopes(self, gradient: Floats, hessian: Floats, scores: Floats) -> ExtraSlopes:
        scores = np.array([self.passes.layout.from_rows(own) for own in scores])
        return ExtraSlopes(gradient, hessian, scores)

    def _expansion(
        self, coefficients: Floats, deviance: float, score: Floats, cross: Bordered
    ) -> Expansion:
        layout = self.passes.layout
        if not (np.isfinite(score).all() and cross.is_finite()):
            return Expansion(coefficients, math.inf, score, cross)
        score, cross = layout.from_rows(score), layout.cross_from_rows(cross)
        return self.with_prior(Expansion(coefficients, deviance, score, cross))

    def with_prior(self, of_data: Expansion) -> Expansion:
        pull = self.ridge * (of_data.coefficients - self.centre)
        return Expansion(
            of_data.coefficients,
            of_data.deviance + float(pull @ (of_data.coefficients - self.centre)),
            of_data.score - pull,
            of_data.information.plus(BlockDiagonal(self.ridge + np.zeros_like(pull))),
            self.likelihood.lowest_deviance,
        )

    def is_negligible(self, step: Floats) -> bool:
        return (
            float(step @ (self.ridge * step)) / RIDGE <= 1e-8 * abs(self.null_deviance) + self.noise
        )

    def affords_curvature(self, n_directions: int) -> bool:
        """Whether a cross-product for each direction is cheap.

        Where it is not the rows are many, and those terms of the Hessian are a negligible share.
        """
        design = self.passes.layout.design
        flops = max(self.passes.n_rows, design.size) * design.size**2 * n_directions
        is_plain = not self.passes.layout.large and not design.eliminated
        return is_plain and flops <= _EXACT_CURVATURE_FLOPS

    def weight_changes(
        self, coefficients: Floats, G: Symmetric, directions: Floats, *, observed: bool
    ) -> WeightChanges:
        likelihood, layout = self.likelihood, self.passes.layout
        local, form = layout.to_rows(coefficients), layout.form_to_rows(G.selected())
        exact = directions.size > 0 and self.affords_curvature(directions.shape[1])

        def summarise(batch: Batch) -> tuple[Any, ...]:
            rows, at = batch.rows, (batch.y, batch.rows.times(local) + batch.offset, batch.weights)
            moves, leverage = likelihood.weight_moves(*at, observed=observed), rows.quadratic(form)
            drift, extra = rows.transpose_times(moves.gradient(leverage)), tuple[Any, ...]()
            if likelihood.has_extra:
                own = likelihood.extra_moves(*at)
                traces = [np.tensordot(w, leverage, 3) for w in (own.weights, own.weight_bends)]
                extra = _extra_sums(batch, own), np.array(traces)
            sums = drift, extra, [leverage.max(initial=0.0)]
            if not exact:
                return sums
            shifts = np.array([rows.times(direction) for direction in directions.T])
            slopes = [rows.cross(moves.along(shift)) for shift in shifts]
            bends = np.einsum("cdn,jdn->jcn", moves.hessian(leverage), shifts)
            curvature = bends.reshape(len(shifts), -1) @ shifts.reshape(len(shifts), -1).T
            entries = np.array([slope.entries(slice(None)) for slope in slopes])
            return *sums, entries, curvature

        drift, extra, greatest, *rest = self.passes.total(summarise)
        changes = replace(
            WeightChanges(layout.from_rows(drift), *rest), greatest_form=max(greatest)
        )
        if not extra:
            return changes
        return replace(changes, extra=self._extra_slopes(*extra[0]), extra_traces=extra[1])

    def unseen_change(self, coefficients: Floats) -> float:
        return 0.0


def _extra_sums(batch: Batch, moves: ExtraMoves) -> tuple[Floats, Floats, Floats]:
    scores = np.array([batch.rows.transpose_times(own) for own in moves.scores])
    return moves.gradient, moves.hessian, scores
