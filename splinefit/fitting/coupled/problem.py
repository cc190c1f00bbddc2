"""Set up the fit of a coupled likelihood, which cannot see what is constant within its sets."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source, in_memory
from splinefit.designs.design import Design
from splinefit.designs.layout import Layout
from splinefit.designs.survival.episodes import outcomes_of
from splinefit.designs.survival.follow_up import PURPOSE
from splinefit.errors import SplinefitError
from splinefit.fitting.coupled.loss import INTERCEPT, CoupledLoss
from splinefit.fitting.coupled.matrix import WholeMatrix
from splinefit.fitting.identification import (
    Whitening,
    in_units_of_rounding,
    unaliased,
    whiten_terms,
)
from splinefit.fitting.loss import Expansion
from splinefit.fitting.passes import Passes
from splinefit.fitting.problem import Problem
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.likelihoods.survival.risk_sets import backward_order
from splinefit.terms.parts import is_large

_VISIBLE = 1e-6
"""A change of eta that is more than rounding, as a share of its spread over the rows."""


def coupled_problem(
    design: Design,
    frames: Source[Table],
    likelihood: CoupledLikelihood,
    advance: Callable[[], None],
) -> Problem:
    frame = in_memory(frames, PURPOSE)
    frame = frame.take(np.ascontiguousarray(backward_order(outcomes_of(frame))))
    outcomes, large = outcomes_of(frame), is_large(frame.n_rows, design.n_dense)
    coupling, weight = likelihood.coupling(outcomes), float(outcomes.weights.sum())

    def at_zero(whitening: Whitening) -> tuple[CoupledLoss, Expansion]:
        layout = Layout(design, large, design.whitening(whitening.matrix))
        loss = CoupledLoss(
            Passes(layout, frames, frame.n_rows, advance),
            likelihood,
            0.0,
            0.0,
            matrix=WholeMatrix.of(design, layout.whitening, frame),
            coupling=coupling,
            events=outcomes.weights * outcomes.events,
            total_weight=weight,
        )
        if not math.isfinite((start := loss.expand(np.zeros(design.size))).deviance):
            raise SplinefitError(
                "The offset varies too widely within the risk sets. It is on the log scale: check "
                "that it needs no log()."
            )
        noise = likelihood.rounding_error(start.deviance, frame.n_rows, weight, 0.0)
        return replace(loss, noise=noise, null_deviance=start.deviance), start

    whitening = whiten_terms(design.parametric, frames)
    loss, start = at_zero(whitening)
    active, unseen = _identify(design, whitening, loss, start)
    repeats = np.pad(whitening.aliases, [(0, design.size - design.n_parametric), (0, 0)])
    null_space = np.hstack([in_units_of_rounding(design, frames, repeats), unseen])
    lost = ~active[: design.n_parametric]
    lost[INTERCEPT] = False  # the others are made orthogonal to it, which centres them
    if (lost & whitening.active).any():
        loss, start = at_zero(whiten_terms(design.parametric, frames, left_out=lost))
    held = loss.with_ridge(start)
    return Problem(held, held.with_prior(start), np.zeros((1, design.size)), active, null_space)


def _identify(
    design: Design, whitening: Whitening, loss: CoupledLoss, start: Expansion
) -> tuple[Booleans, Floats]:
    """The coefficients that have information, and the directions that have none."""
    active = np.ones(design.size, dtype=bool)
    active[: design.n_parametric], active[INTERCEPT] = whitening.active, False
    terms = sorted(design.all_terms, key=lambda t: 0 if t.is_parametric else 1 + len(t.variables))
    order = design.positions(terms)[~np.concatenate([term.is_penalized for term in terms])]
    order, information = order[active[order]], start.information.corner
    # What is left of a column within the sets is judged against all of it.
    squares = loss.matrix.squares(loss.derivatives(start.coefficients).expected)
    active[order] = unaliased(information[np.ix_(order, order)], squares[order])
    kept, lost = order[active[order]], order[~active[order]]
    directions = np.eye(design.size)[:, lost]
    directions[kept] = -np.linalg.solve(information[np.ix_(kept, kept)], information[kept][:, lost])
    matrix = loss.matrix
    for direction in directions.T:
        # A line that repeats another term may still differ from it by a constant.
        change = matrix.times(direction)
        direction[INTERCEPT] = -change.mean() / matrix.dense[INTERCEPT, 0]
        spread = np.sqrt(direction**2 @ matrix.squares(np.full(len(change), 1 / len(change))))
        direction /= _VISIBLE * spread or 1.0
    return active, loss.passes.layout.whitening @ directions
