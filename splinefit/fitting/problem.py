"""What the search for coefficients and smoothness starts from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.compiled import LOADING
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.layout import Layout
from splinefit.fitting.identification import (
    active_columns,
    in_units_of_rounding,
    null_space,
    whiten,
)
from splinefit.fitting.loss import ExactLoss, Expansion
from splinefit.fitting.null_model import Totals, null_deviance
from splinefit.fitting.passes import Passes, Predicted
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
    totals: Totals,
    advance: Callable[[], None],
) -> Problem:
    """For a likelihood of independent rows."""
    large = is_large(totals.n_rows, design.n_dense)
    if large:
        LOADING.expect_fit(totals.n_rows * design.n_dense * (1 if likelihood.is_linear else 7))
    whitening = whiten(design, frames, large=large)
    layout = Layout(design, large, design.whitening(whitening.matrix))
    ones = np.pad(whitening.ones, [(0, 0), (0, design.size - design.n_parametric)])
    constant = Predicted.constant(frames, totals.constants)
    deviance = null_deviance(design.predictors[0], constant, likelihood, totals)
    noise = likelihood.rounding_error(deviance, totals.n_rows, totals.weight, totals.mean)
    loss = ExactLoss(Passes(layout, frames, totals.n_rows, advance), likelihood, noise, deviance)
    start = loss.start(totals.constants @ ones, totals.constants)
    active = active_columns(design, whitening.active, start.information)
    unseen = null_space(design, whitening, active, start.information)
    unseen = in_units_of_rounding(design, frames, unseen)
    return Problem(loss.with_ridge(start), start, ones, active, unseen)
