"""Fit a model that has lo() terms, by backfitting within local scoring.

After Hastie and Tibshirani (1990, chapters 4 to 6). A round has two halves. The penalized fit
chooses its smoothing and shape with the terms' remainders as an offset. Then, with those choices
held, local scoring finds the remainders and the coefficients together.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Numbers, Table
from splinefit.data.source import InMemory, Source, in_memory
from splinefit.designs.design import Design
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.designs.specification import Selection
from splinefit.errors import Finding, warn
from splinefit.fitting.backfitting.cycles import AdditiveFit, Columns, Curves, LocalSmoother
from splinefit.fitting.loss import RIDGE
from splinefit.fitting.solver import Solution, solve
from splinefit.formula.syntax import Name
from splinefit.likelihoods import Likelihood
from splinefit.records import record, value_record
from splinefit.terms.backfitted.local import LocalTerm
from splinefit.terms.variables import Variable

_MOST_ROUNDS = 30
_MOST_ITERATIONS = 60
_MOST_HALVINGS = 30
# The length of a step in the linear predictor, in standard errors:
_SCORING_TOLERANCE = 1e-5
_ROUND_TOLERANCE = 3e-3  # smoothing parameters are chosen no more closely than this
_CERTAIN = 1e3  # times the ridge: a working weight that is as good as none
_RUNAWAY = 5.0  # on a log or logit scale, a remainder that is itself a cause of certainty

_REMAINDERS = Variable(Name("`remainders`"))


@value_record
class Iteration:
    """One step of local scoring, whose backfitting took `cycles` turns through all the terms."""

    round: int
    cycles: int
    deviance: float
    change: float


@record
class Backfit:
    """`solution` is the penalized fit with `curves` as an offset."""

    solution: Solution
    curves: Curves
    columns: Columns
    weights: Floats
    scores: Floats
    """The working weights and scores of the rows that have weight."""
    is_certain: Booleans
    """Rows that are fitted at the edge of the family's range, and so have next to no weight."""
    history: tuple[Iteration, ...]
    converged: bool


def backfit(
    design: Design,
    frames: Source[Table],
    likelihood: Likelihood,
    selection: Selection,
    advance: Callable[[], None],
) -> Backfit:
    """`frames` hold all the kept rows, those of no weight too."""
    kept = in_memory(frames, "local regression")
    frame = with_weight(kept)
    smoothers = tuple(
        LocalSmoother(term, kept, weights_of(kept) > 0)
        for term in design.terms
        if isinstance(term, LocalTerm)
    )
    (predictor,) = design.predictors
    offsets = (*predictor.offsets, _REMAINDERS)
    shifted = replace(design, predictors=(replace(predictor, offsets=offsets),))

    def solve_beside(curves: Curves) -> Solution:
        columns = {**frame.columns, _REMAINDERS.key: Numbers(curves.values.sum(axis=0))}
        return solve(
            shifted, InMemory(Table(columns, frame.n_rows)), likelihood, selection, advance
        )

    curves = Curves(smoothers, *np.zeros((2, len(smoothers), frame.n_rows)))
    solution = solve_beside(curves)
    scoring = _LocalScoring(design, frame, solution, advance)
    converged = False
    for number in range(1, _MOST_ROUNDS + 1):
        start = len(scoring.history)
        curves, settled = scoring.run(number, solution, curves)
        solution = solve_beside(curves)
        converged = settled and (
            not _makes_choices(design, solution, likelihood)
            or (number > 1 and scoring.history[start].change < _ROUND_TOLERANCE)
        )
        if converged or not settled:
            break
    last = scoring.at(solution, solution.fit.coefficients, curves.values)
    return Backfit(
        # The nonparametric parts are no offset to the null likelihood.
        solution=solution.with_null_deviance(design, solution.predicted()),
        curves=curves,
        columns=scoring.columns,
        weights=last.weights,
        scores=last.scores,
        is_certain=last.weights < _CERTAIN * scoring.ridge,
        history=tuple(scoring.history),
        converged=converged,
    )


def check_backfit(fit: Backfit) -> bool:
    """Whether it converged, with a warning for each way in which it did not find a finite curve."""
    if not fit.converged:
        warn(
            "The fit did not converge: backfitting had not settled, as fit.convergence() shows. Do "
            "not rely on it. Try a larger span, or remove terms that nearly repeat each other."
        )
    for local, values in zip(fit.curves.smoothers, fit.curves.values, strict=True):
        if (np.abs(values[fit.is_certain]) > _RUNAWAY).any():
            statement = (
                f"{local.term.label} has neighbourhoods in which it splits the outcomes, or all "
                "are the same. It has no finite estimate there, and its intervals and tests mean "
                "nothing."
            )
            warn(Finding("separation", statement, local.term.label, "Use a larger span."))
    return fit.converged


def _makes_choices(design: Design, solution: Solution, likelihood: Likelihood) -> bool:
    """Whether the penalties or the shape depend on the remainders."""
    has_df = any(term.given_df for term in design.terms)
    is_estimated = solution.penalties.is_free.any() or likelihood.has_extra
    is_estimated |= solution.penalties.cone is not None
    return bool(is_estimated or (has_df and not likelihood.is_linear))


class _State(NamedTuple):
    coefficients: Floats
    values: Floats
    """Of each term's remainder."""
    deviance: float
    scores: Floats
    weights: Floats


class _LocalScoring:
    """Fisher scoring in which each weighted least squares fit is a weighted additive fit."""

    def __init__(
        self, design: Design, frame: Table, first: Solution, advance: Callable[[], None]
    ) -> None:
        layout = first.loss.passes.layout
        self.columns = Columns(layout, layout.rows(frame))
        self.history: list[Iteration] = []
        self._advance = advance
        # Only the penalized fit can keep a shape, so here such terms are held.
        self._may_move = ~design.marks([term for term in design.terms if term.has_shape])
        self._y, self._prior, self._offset = y_of(frame), weights_of(frame), design.offset(frame)[0]
        self._least_deviance = 1e-12 * first.loss.null_deviance
        self._noise = first.loss.noise
        self.ridge = np.zeros(frame.n_rows)
        if not first.loss.likelihood.is_linear:
            # As for the coefficients, a faint prior keeps a curve finite where outcomes are split.
            start = self.at(first, first.fit.coefficients, self.ridge[None])
            self.ridge = RIDGE * self._prior * np.median(start.weights / self._prior)

    def at(self, solution: Solution, coefficients: Floats, values: Floats) -> _State:
        remainders = values.sum(axis=0)
        eta = self.columns.times(coefficients) + remainders + self._offset
        deviance, (scores,), ((weights,),) = solution.loss.likelihood.working(
            self._y, eta[None], self._prior, observed=False
        )
        scores, weights = scores - self.ridge * remainders, weights + self.ridge
        return _State(coefficients, values, deviance, scores, weights)

    def run(self, number: int, solution: Solution, curves: Curves) -> tuple[Curves, bool]:
        """The curves at the solution's penalties and shape, and whether they settled."""
        state = self.at(solution, solution.fit.coefficients, curves.values)
        share, change = 1.0, math.inf
        for _ in range(_MOST_ITERATIONS):
            proposed, whole, cycles = self._propose(solution, state, curves.smoothers)
            previous, change = change, self._length(solution, state, whole)
            # Fisher scoring can swing from side to side, and shorter steps calm it.
            share = max(share / 2, 0.25) if change > previous else min(share * 1.25, 1.0)
            if self._is_sound(state, whole):
                curves = proposed  # a part of a step is no smooth, so only whole ones are kept
            moved = self._towards(solution, state, whole, share)
            self.history.append(Iteration(number, cycles, (moved or state).deviance, change))
            if moved is None or change < _SCORING_TOLERANCE:
                return curves, curves is proposed
            state = moved
        return curves, False

    def _propose(
        self, solution: Solution, state: _State, smoothers: tuple[LocalSmoother, ...]
    ) -> tuple[Curves, _State, int]:
        """A whole step: its curves, where it ends, and the cycles that it took."""
        loss, weights = solution.loss, state.weights
        penalty = solution.fit.penalty.plus_diagonal(loss.ridge)
        problem = AdditiveFit(
            tuple(local.reweighted(weights) for local in smoothers),
            self.columns,
            self.columns.factorization(
                weights, penalty, solution.penalties.active & self._may_move
            ),
            weights,
            self._advance,
        )
        residuals = np.divide(state.scores, weights, out=np.zeros_like(weights), where=weights > 0)
        unit = math.sqrt(self._scale(solution, state.deviance) / weights.max())
        step, curves = problem.solve(
            residuals + state.values.sum(axis=0),
            penalty @ state.coefficients,
            state.values,
            share=1e-9 if loss.likelihood.is_linear else 1e-2,  # no better than the weights are
            least=1e-3 * _SCORING_TOLERANCE * unit,
        )
        return curves, self.at(solution, state.coefficients + step, curves.values), problem.cycles

    def _towards(
        self, solution: Solution, start: _State, end: _State, share: float
    ) -> _State | None:
        """That `share` of a step, halved until it is sound."""
        for _ in range(_MOST_HALVINGS):
            state = self.at(
                solution,
                start.coefficients + share * (end.coefficients - start.coefficients),
                start.values + share * (end.values - start.values),
            )
            if self._is_sound(start, state):
                return state
            share /= 2
        return None

    def _is_sound(self, start: _State, end: _State) -> bool:
        """Loess minimises no deviance, so a step may raise it, but only a wild one by this much."""
        return end.deviance <= 1.5 * start.deviance + self._least_deviance + self._noise

    def _scale(self, solution: Solution, deviance: float) -> float:
        """A rough scale, raised to where rounding alone cannot make a step that counts."""
        known = solution.loss.likelihood.known_scale
        rough = known or (deviance + self._least_deviance) / len(self._y)
        return rough + self._noise / len(self._y) / _SCORING_TOLERANCE**2

    def _length(self, solution: Solution, start: _State, end: _State) -> float:
        """Term by term, since two that nearly repeat each other can move and cancel."""
        squares = self.columns.times(end.coefficients - start.coefficients) ** 2
        squares += ((end.values - start.values) ** 2).sum(axis=0)
        return math.sqrt(start.weights @ squares / self._scale(solution, start.deviance))
