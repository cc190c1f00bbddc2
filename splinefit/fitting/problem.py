"""What the search for coefficients and smoothness starts from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.compiled import LOADING
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.layout import Layout
from splinefit.designs.response import Sums
from splinefit.fitting.identification import (
    active_columns,
    in_units_of_rounding,
    null_space,
    whiten,
)
from splinefit.fitting.loss import ExactLoss, Expansion
from splinefit.fitting.null_model import Totals, null_deviance
from splinefit.fitting.passes import Passes, Predicted
from splinefit.fitting.scale import saturated_at
from splinefit.likelihoods import Likelihood
from splinefit.terms.parts import is_large


class Problem(NamedTuple):
    loss: ExactLoss
    start: Expansion
    ones: Floats
    """For each linear predictor, the coefficients that make it a constant, if any can."""
    active: Booleans
    null_space: Floats


def problem_of_rows(
    design: Design,
    frames: Source[Table],
    likelihood: Likelihood,
    advance: Callable[[], None],
    sums: Sums | None,
) -> tuple[Totals, Problem]:
    """For a likelihood of independent rows. It takes one pass or two."""
    answers = frames.ask_together(
        partial(Totals.of, frames, likelihood, sums), partial(whiten, design, frames, sums)
    )
    totals: Totals = next(answers)
    large = is_large(totals.n_rows, design.n_dense)
    if large:
        LOADING.expect_fit(totals.n_rows * design.n_dense * (1 if likelihood.is_linear else 7))
    (whitening,) = answers
    layout = Layout(design, large, design.whitening(whitening.matrix))
    ones = np.zeros((len(design.predictors), design.size))
    ones[:, : design.n_parametric] = whitening.ones
    loss, start = _started(Passes(layout, frames, totals.n_rows, advance), totals, ones)
    active = active_columns(design, whitening.active, start.information)
    unseen = null_space(design, whitening, active, start.information)
    unseen = in_units_of_rounding(design, frames, unseen)
    return totals, Problem(loss.with_ridge(start), start, ones, active, unseen)


def _started(passes: Passes, totals: Totals, ones: Floats) -> tuple[ExactLoss, Expansion]:
    frames, likelihood, constants = passes.frames, totals.likelihood, totals.constants
    loss, first = ExactLoss(passes, likelihood, 0.0, 0.0), passes.layout.design.predictors[0]
    deviance, saturated, start = frames.ask_together(
        partial(null_deviance, first, Predicted.constant(frames, constants), likelihood, totals),
        lambda: saturated_at(likelihood, frames, (1.0,))[0] if likelihood.is_linear else None,
        partial(loss.start, constants @ ones, constants),
    )
    noise = likelihood.rounding_error(deviance, totals.n_rows, totals.weight, totals.mean)
    return replace(loss, noise=noise, null_deviance=deviance, saturated=saturated), start
