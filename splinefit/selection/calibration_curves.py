"""What was observed at each predicted value, as a smooth regression of one on the other.

Austin and Steyerberg (2014, Statistics in Medicine 33, 517-535).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Numbers, Table
from splinefit.data.source import InMemory
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.specification import Sampling, Specification
from splinefit.designs.training import read_formula
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Name
from splinefit.inference.bands import Band
from splinefit.inference.intervals import Columns
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.likelihoods import Likelihood, response_model
from splinefit.likelihoods.classes.base import ClassLikelihood
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.parameters import likelihood_of
from splinefit.prediction.prediction_tables import prediction_columns
from splinefit.prediction.predictions import linear_predictor
from splinefit.selection.common_rows import Fitter
from splinefit.selection.resampling import Groups
from splinefit.terms.variables import make_frame

_POINTS = 100
_FEWEST_FOR_A_CURVE = 12
"""Distinct predictions. With fewer, each has a mean of its own."""
_FEWEST_ROWS = 12


@dataclass(frozen=True, eq=False)
class Regression:
    """Of `y` on its prediction `eta`, which is on the scale of the likelihood's link."""

    likelihood: Likelihood
    y: Floats
    eta: Floats
    weights: Floats
    is_robust: bool = False
    """Whether the likelihood is only a working one."""

    @property
    def link(self) -> Link:
        return self.likelihood.link


def regressions(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor]
) -> Iterator[Regression]:
    """One, or one for each class against the rest. The rows are complete and have weight."""
    likelihood, y, weights = model.likelihood, y_of(frame), weights_of(frame)
    if likelihood.couples_rows:
        raise SplinefitError(
            f"The {model.family.name} family predicts only how rows compare, which no mean of the "
            "responses estimates. See the calibration_slope of score()."
        )
    eta = np.array([linear_predictor(model, frame, own) for own in predictors])
    subject = model.answering(None, "response").subject
    if isinstance(likelihood, ClassLikelihood):
        for k in range(likelihood.n_classes):
            log_odds = likelihood.log_odds(k, eta).values
            yield Regression(_named("binomial"), 1.0 * (y == k), log_odds, weights)
    elif len(eta) == 1:
        yield Regression(model.specification.likelihood, y, eta[0], weights)
    elif subject == "mean":
        mean = likelihood.mean(eta)
        precisions = weights / likelihood.variance(eta, mean)
        yield Regression(_named("gaussian"), y, mean, precisions, is_robust=True)
    else:
        raise SplinefitError(
            f"The {model.family.name} family predicts {subject}, which no mean of the responses "
            "estimates. See whether the z-scores of centiles() are standard normal."
        )


def _named(family: str) -> Likelihood:
    return likelihood_of(response_model(family, None))


def calibration_curve(
    regression: Regression, sampling: Sampling, groups: Groups | None, band: Band, fit_model: Fitter
) -> Columns:
    """Over the range of the predictions. The band allows for any `groups`, and for `sampling`."""
    link, eta = regression.link, regression.eta
    if len(eta) < _FEWEST_ROWS:
        raise SplinefitError(
            f"A calibration curve needs {_FEWEST_ROWS} complete rows, and the data have "
            f"{counted(len(eta), 'such row')}. Use score(), or give more."
        )
    unit = max(float(np.abs(eta).max()), np.finfo(float).tiny)
    _, first, codes = np.unique(np.round(eta / unit, 10), return_index=True, return_inverse=True)
    if is_curve := len(first) >= _FEWEST_FOR_A_CURVE:
        low, high = link.mean(eta[first[[0, -1]]])
        inner = np.linspace(low, high, _POINTS)[1:-1]
        at = np.concatenate([eta[first[:1]], link.link(inner), eta[first[-1:]]])
        x, grid, term = eta, at, "s(x)"
    else:
        at, x, grid = eta[first], codes.astype(float), np.arange(float(len(first)))
        term = "C(x)" if len(first) > 1 else "1"
    columns: dict[str, Column] = {"x": Numbers(x), "y": Numbers(regression.y)}
    columns["w"] = Numbers(regression.weights)
    if groups:
        columns["group"] = Numbers(groups.codes.astype(float))
    is_robust = regression.is_robust or bool(sampling.cov_type)
    sampling = Sampling(
        "HC1" * is_robust, Name("group") if groups else None, None, sampling.is_survey
    )
    formula = read_formula(f"y ~ {term}", list(columns))
    asked = Specification((formula,), regression.likelihood, Name("w"), sampling=sampling)
    try:
        curve = fit_model(asked, InMemory(Table(columns, len(eta))), warn=False)
    except SplinefitError as error:
        raise SplinefitError(
            f"The calibration curve cannot be fitted to these rows. {error}"
        ) from None
    if not curve.converged or any(own.topic == "separation" for own in curve.findings):
        warn("Some predictions have only one outcome near them, so the curve's band is unreliable.")
    band = replace(band, smoothing_uncertainty=band.smoothing_uncertainty and is_curve)
    frame = make_frame(curve.design.variables, Table({"x": Numbers(grid)}, len(grid)))
    found = prediction_columns(
        widened(curve, band), frame, [curve.predictor], band, "response", None
    )
    order = np.argsort(predicted := link.mean(at))
    return {name: own[order] for name, own in {"predicted": predicted, **found}.items()}
