"""Fit a model that has lo() terms, by backfitting within local scoring.

After Hastie and Tibshirani (1990, chapters 4 to 6). A round has two halves. The penalized fit
chooses its smoothing and shape with the terms' remainders as an offset. Then, with those choices
held, local scoring finds the remainders and the coefficients together.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Numbers, Table
from splinefit.data.source import InMemory, Source, in_memory
from splinefit.designs.design import Design
from splinefit.designs.local import local_trend
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.designs.variables import Variable
from splinefit.errors import doubt
from splinefit.families import ResponseModel
from splinefit.fitting.additive import AdditiveFit, Columns, Curves, LocalTerm
from splinefit.fitting.null_model import null_deviance
from splinefit.fitting.solver import Selection, Solution, solve
from splinefit.formula.syntax import Name

_MOST_ROUNDS = 30
_MOST_ITERATIONS = 60
_MOST_HALVINGS = 30
# The length of a step in the linear predictor, in standard errors:
_SCORING_TOLERANCE = 1e-5
_ROUND_TOLERANCE = 3e-3  # smoothing parameters are chosen no more closely than this
_RUNAWAY = 0.1  # a step this long, that the data cannot see, is on its way to infinity

_REMAINDERS = Variable(Name("`remainders`"))


@dataclass(frozen=True)
class Iteration:
    """One step of local scoring, whose backfitting took `cycles` turns through all the terms."""

    round: int
    cycles: int
    deviance: float
    change: float


@dataclass(frozen=True, eq=False)
class Backfit:
    """`solution` is the penalized fit with `curves` as an offset."""

    solution: Solution
    curves: Curves
    columns: Columns
    weights: Floats
    scores: Floats
    """The working weights and scores of the rows that have weight."""
    last_steps: Floats
    """How far each remainder moved, at most, in the last iteration that moved it."""
    history: tuple[Iteration, ...]
    converged: bool


def backfit(
    design: Design,
    frames: Source[Table],
    model: ResponseModel,
    selection: Selection,
    advance: Callable[[], None],
) -> Backfit:
    """`frames` hold all the kept rows, those of no weight too."""
    kept = in_memory(frames, "local regression")
    frame = with_weight(kept)
    terms = tuple(
        LocalTerm(block, trend, kept, weights_of(kept) > 0)
        for block in design.blocks
        if (trend := local_trend(block))
    )
    shifted = replace(design, offsets=(*design.offsets, _REMAINDERS))

    def solve_beside(curves: Curves) -> Solution:
        columns = {**frame.columns, _REMAINDERS.key: Numbers(curves.values.sum(axis=0))}
        return solve(shifted, InMemory(Table(columns, frame.n_rows)), model, selection, advance)

    curves = Curves(terms, *np.zeros((2, len(terms), frame.n_rows)))
    solution = solve_beside(curves)
    scoring = _LocalScoring(design, frame, solution, advance)
    converged = False
    for number in range(1, _MOST_ROUNDS + 1):
        start = len(scoring.history)
        curves, settled = scoring.run(number, solution, curves)
        solution = solve_beside(curves)
        converged = settled and (
            not _makes_choices(design, solution, model)
            or (number > 1 and scoring.history[start].change < _ROUND_TOLERANCE)
        )
        if converged or not settled:
            break
    coefficients = solution.optimum.trial.fit.coefficients
    _, scores, weights = scoring.working(solution, coefficients, curves.values)
    return Backfit(
        solution=replace(
            solution, likelihood=replace(solution.likelihood, null_deviance=scoring.null(solution))
        ),
        curves=curves,
        columns=scoring.columns,
        weights=weights,
        scores=scores,
        last_steps=scoring.last_steps,
        history=tuple(scoring.history),
        converged=converged,
    )


def check_backfit(fit: Backfit) -> bool:
    """Whether it converged, with a doubt for each way in which it did not find a finite curve."""
    if not fit.converged:
        doubt(
            "The fit did not converge: backfitting had not settled, as fit.convergence shows. Do "
            "not rely on it. Try a larger span, or remove terms that nearly repeat each other."
        )
    if fit.solution.likelihood.model.family.variance(np.zeros(1))[0] == 0:
        for term, step in zip(fit.curves.terms, fit.last_steps, strict=True):
            if step > _RUNAWAY:
                doubt(
                    f"Separation: {term.block.label} has neighbourhoods in which it splits the "
                    "outcomes, or all are the same. It has no finite estimate there, and its "
                    "intervals there mean nothing. Use a larger span."
                )
    return fit.converged


def _makes_choices(design: Design, solution: Solution, model: ResponseModel) -> bool:
    """Whether the penalties or the shape depend on the remainders."""
    has_df = any(penalty.df for block in design.blocks for penalty in block.penalties)
    is_estimated = solution.penalties.is_free.any() or model.family.free_shape is not None
    return bool(is_estimated or (has_df and not model.is_linear))


class _LocalScoring:
    """Fisher scoring in which each weighted least squares fit is a weighted additive fit."""

    def __init__(
        self, design: Design, frame: Table, first: Solution, advance: Callable[[], None]
    ) -> None:
        layout = first.likelihood.passes.layout
        self.columns = Columns(layout, layout.rows(frame))
        self.history: list[Iteration] = []
        self.last_steps = np.zeros(sum(local_trend(block) is not None for block in design.blocks))
        self._design, self._frame, self._advance = design, frame, advance
        self._y, self._prior, self._offset = y_of(frame), weights_of(frame), design.offset(frame)
        self._least_deviance = 1e-12 * first.likelihood.null_deviance
        self._noise = first.likelihood.noise

    def null(self, solution: Solution) -> float:
        """The null deviance, to which the remainders are no offset."""
        model = solution.likelihood.model
        return null_deviance(self._design, InMemory(self._frame), model, solution.totals)

    def working(
        self, solution: Solution, coefficients: Floats, values: Floats
    ) -> tuple[float, Floats, Floats]:
        eta = self.columns.times(coefficients) + values.sum(axis=0) + self._offset
        return solution.likelihood.model.working(self._y, eta, self._prior, observed=False)

    def run(self, number: int, solution: Solution, curves: Curves) -> tuple[Curves, bool]:
        """The curves at the solution's penalties and shape, and whether they settled."""
        fit, is_linear = solution.optimum.trial.fit, solution.likelihood.model.is_linear
        penalty = fit.penalty + solution.likelihood.ridge
        coefficients, values, terms = fit.coefficients, curves.values, curves.terms
        deviance, scores, weights = self.working(solution, coefficients, values)
        longest, change = 1.0, math.inf
        for _ in range(_MOST_ITERATIONS):
            terms = tuple(term.reweighted(weights) for term in terms)
            inverse = self.columns.inverse(weights, penalty, solution.penalties.active)
            problem = AdditiveFit(terms, self.columns, inverse, weights, self._advance)
            residuals = np.divide(scores, weights, out=np.zeros_like(scores), where=weights > 0)
            step, proposed = problem.solve(
                residuals + values.sum(axis=0),
                penalty * coefficients,
                values,
                1e-9 if is_linear else 1e-2,
                self._least_change(solution, deviance, weights),
            )
            moves = proposed.values - values
            previous, change = change, self._length(solution, deviance, weights, step, moves)
            if change > previous:  # Fisher scoring can swing from side to side
                longest = max(longest / 2, 0.25)
            else:
                longest = min(longest * 1.25, 1.0)
            for share in (1.0, *longest / 2.0 ** np.arange(longest == 1, _MOST_HALVINGS)):
                trial = self.working(solution, coefficients + share * step, values + share * moves)
                is_sound = trial[0] <= 1.5 * deviance + self._least_deviance + self._noise
                if is_sound and share == 1:
                    curves = proposed  # a part of a step is no smooth, so it cannot be kept
                if is_sound and share <= longest:
                    break
            else:
                return curves, False
            coefficients, values = coefficients + share * step, values + share * moves
            deviance, scores, weights = trial
            self.history.append(Iteration(number, problem.cycles, deviance, change))
            self.last_steps = np.abs(moves).max(axis=1)
            if change < _SCORING_TOLERANCE:
                return curves, curves is proposed
        return curves, False

    def _scale(self, solution: Solution, deviance: float) -> float:
        """A rough scale, raised to where rounding alone cannot make a step that counts."""
        known = solution.likelihood.model.family.known_scale
        rough = known or (deviance + self._least_deviance) / len(self._y)
        return rough + self._noise / len(self._y) / _SCORING_TOLERANCE**2

    def _least_change(self, solution: Solution, deviance: float, weights: Floats) -> float:
        """An unweighted length that is far below the tolerance."""
        return (
            1e-3 * _SCORING_TOLERANCE * math.sqrt(self._scale(solution, deviance) / weights.max())
        )

    def _length(
        self, solution: Solution, deviance: float, weights: Floats, step: Floats, moves: Floats
    ) -> float:
        """Term by term, since two that nearly repeat each other can move and cancel."""
        squares = self.columns.times(step) ** 2 + (moves**2).sum(axis=0)
        return math.sqrt(weights @ squares / self._scale(solution, deviance))
