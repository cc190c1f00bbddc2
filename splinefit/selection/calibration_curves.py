"""What was observed at each predicted value, as a smooth regression of one on the other.

Austin and Steyerberg (2014, Statistics in Medicine 33, 517-535).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Numbers, Table
from splinefit.data.source import InMemory
from splinefit.designs.design import Predictor
from splinefit.designs.formulas import read_formula
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.specification import Sampling, Specification
from splinefit.designs.survival.episodes import outcomes_of
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Name
from splinefit.inference.bands import Band
from splinefit.inference.intervals import Columns
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.likelihoods import Family, Likelihood, response_model
from splinefit.likelihoods.classes.base import ClassLikelihood
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.parameters import likelihood_of
from splinefit.prediction.prediction_tables import prediction_columns
from splinefit.prediction.predictions import linear_predictors
from splinefit.records import record
from splinefit.selection.common_rows import Fitter
from splinefit.selection.resampling import Groups
from splinefit.terms.variables import make_frame

_POINTS = 100
_FEWEST_FOR_A_CURVE = 12
"""Distinct predictions. With fewer, each has a mean of its own."""
_FEWEST_ROWS = 12


@record
class Regression:
    """Of `y` on its prediction `eta`, which is on the scale of the likelihood's link."""

    likelihood: Likelihood
    y: Floats
    eta: Floats
    weights: Floats
    is_robust: bool = False
    """Whether the likelihood is only a working one."""
    times: Floats | None = None
    """Of a Cox model, to which each row was followed. Then `eta` is a log cumulative hazard."""

    @property
    def link(self) -> Link:
        return self.likelihood.link if self.times is None else LINKS["cloglog"]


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
    eta = linear_predictors(model, frame, predictors)
    if isinstance(likelihood, ClassLikelihood):
        for k in range(likelihood.n_classes):
            log_odds = likelihood.log_odds(k, eta).values
            yield Regression(_named("binomial"), 1.0 * (y == k), log_odds, weights)
    elif len(eta) == 1:
        yield Regression(model.specification.likelihood, y, eta[0], weights)
    elif (subject := model.answering(None, "response").subject) == "mean":
        mean = likelihood.mean(eta)
        precisions = weights / likelihood.variance(eta, mean)
        yield Regression(_named("gaussian"), y, mean, precisions, is_robust=True)
    elif subject == "median":
        yield Regression(_named(Quantile(0.5)), y, likelihood.mean(eta), weights)
    else:
        raise SplinefitError(
            f"The {model.family.name} family predicts {subject}, and a calibration curve is of a "
            "mean or a median. Give its class a method mean, or use centiles()."
        )


def regression_of_risk(
    model: FittedModel, frame: Table, hazards: Floats, time: float
) -> Regression:
    """Austin, Harrell and van Klaveren (2020, Statistics in Medicine 39, 2714-2742).

    Follow-up is cut at `time`, so that the hazards need be proportional only until then.
    """
    stops = outcomes_of(frame).stop
    assert stops is not None
    events, times = y_of(frame) * (stops <= time), np.minimum(stops, time)
    eta, weights = np.log(hazards), weights_of(frame)
    return Regression(model.specification.likelihood, events, eta, weights, times=times)


def _named(family: str | Family) -> Likelihood:
    return likelihood_of(response_model(family, None))


@record
class Curve:
    """A fitted `Regression`, and the `points` on it that stand for the `predicted` values."""

    model: FittedModel
    points: Table
    predicted: Floats

    def means(self, band: Band) -> Columns:
        model = widened(self.model, band)
        frame = make_frame(model.design.variables, self.points)
        return prediction_columns(model, frame, [model.predictor], band, "response", None)


def fit_curve(
    regression: Regression, sampling: Sampling, groups: Groups | None, fit_model: Fitter
) -> Curve:
    """Its covariance allows for any `groups`, and for the `sampling` of the model's own rows."""
    term, x, grid, predicted = _along_predictions(regression.eta, regression.link)
    values = {"x": x, "y": regression.y, "w": regression.weights}
    if groups:
        values["group"] = groups.codes.astype(float)
    if regression.times is not None:
        values["time"] = regression.times
    response = "y" if regression.times is None else "Surv(time, y)"
    cov_type = "HC1" * (regression.is_robust or bool(sampling.cov_type))
    asked = Specification(
        (read_formula(f"{response} ~ {term}", list(values)),),
        regression.likelihood,
        Name("w"),
        sampling=Sampling(cov_type, Name("group") if groups else None, None, sampling.is_survey),
    )
    table = Table({name: Numbers(own) for name, own in values.items()}, len(x))
    try:
        model = fit_model(asked, InMemory(table), warn=False)
    except SplinefitError as error:
        raise SplinefitError(f"These rows cannot give a calibration curve. {error}") from None
    if not model.converged or any(own.topic == "separation" for own in model.findings):
        warn("Some predictions have only one outcome near them, so the curve's band is unreliable.")
    order = np.argsort(predicted)
    return Curve(model, Table({"x": Numbers(grid[order])}, len(grid)), predicted[order])


def _along_predictions(eta: Floats, link: Link) -> tuple[str, Floats, Floats, Floats]:
    """A term in x, each row's x, the values of x to show, and the predictions that those are."""
    if len(eta) < _FEWEST_ROWS:
        raise SplinefitError(
            f"A calibration curve needs {_FEWEST_ROWS} complete rows, and the data have "
            f"{len(eta)}. Use score(), or give more."
        )
    unit = max(float(np.abs(eta).max()), np.finfo(float).tiny)
    _, first, codes = np.unique(np.round(eta / unit, 12), return_index=True, return_inverse=True)
    if len(first) < _FEWEST_FOR_A_CURVE:
        term, levels = "C(x)" if len(first) > 1 else "1", np.arange(float(len(first)))
        return term, codes.astype(float), levels, link.mean(eta[first])
    low, high = link.mean(ends := eta[first[[0, -1]]])
    predicted = np.linspace(low, high, _POINTS)
    return "s(x)", eta, np.concatenate([ends[:1], link.link(predicted[1:-1]), ends[1:]]), predicted
