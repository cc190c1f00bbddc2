"""How well a model tells which rows of each set had its events."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.survival.episodes import Episodes, outcomes_of
from splinefit.designs.survival.follow_up import check_times
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.survival.concordance import concordance
from splinefit.likelihoods.survival.coupled import CoupledLikelihood, Coupling, Outcomes
from splinefit.prediction.calibration import likeliest
from splinefit.prediction.predictions import linear_predictor
from splinefit.prediction.survival.hazards import follow_up_of
from splinefit.records import record


@record
class Predicted:
    """Some episodes, with their linear predictors."""

    likelihood: CoupledLikelihood
    outcomes: Outcomes
    eta: Floats

    @classmethod
    def of(cls, model: FittedModel, episodes: Episodes, predictor: Predictor) -> "Predicted":
        assert isinstance(model.likelihood, CoupledLikelihood)
        eta = linear_predictor(model, episodes.frame, predictor)
        return cls(model.likelihood, outcomes_of(episodes.frame), eta)

    def take(self, chosen: Booleans) -> "Predicted":
        events, weights, strata, start, stop = self.outcomes
        times = (None if own is None else own[chosen] for own in (start, stop))
        outcomes = Outcomes(events[chosen], weights[chosen], strata[chosen], *times)
        return Predicted(self.likelihood, outcomes, self.eta[chosen])

    @cached_property
    def coupling(self) -> Coupling:
        return self.likelihood.coupling(self.outcomes)

    def deviance(self) -> float:
        if not self.outcomes.events.any():
            return 0.0
        try:
            return self.coupling.at(self.eta).deviance
        except OverflowError:
            return math.inf

    def concordance(self) -> float:
        return concordance(self.coupling, self.eta) if self.outcomes.events.any() else math.nan

    def calibration_slope(self) -> float:
        """Of the regression on eta. NaN if that is constant within the sets, or separates them."""
        column = (self.eta - self.eta.mean()) / (spread := self.eta.std() or 1.0)
        events = self.outcomes.weights * self.outcomes.events

        def derivatives(tilt: Floats) -> tuple[float, Floats, Floats]:
            try:
                found = self.coupling.at(self.eta + tilt * column)
            except OverflowError:
                return math.inf, tilt, np.ones((1, 1))
            information = column @ found.times(column)
            information *= information > 1e-10 * events.sum()
            gradient = np.array([column @ (events - found.expected)])
            return found.deviance, gradient, np.array([[information]])

        return float(1 + likeliest(derivatives, 1, spread)[0] / spread)


def event_scores(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor]
) -> dict[str, float]:
    """Of complete rows with weight. `frame` is `with_varying_columns`."""
    check_times(follow_up_of(model), frame)
    if not y_of(frame).any():
        raise SplinefitError("These rows have no event, so there is nothing to score. Give more.")
    episodes = Episodes.of(model.design, model.response, frame)
    predicted = Predicted.of(model, episodes, predictors[0])
    return {
        "nobs": frame.n_rows,
        "mean_deviance": predicted.deviance() / weights_of(frame).sum(),
        "c_index": predicted.concordance(),
        "calibration_slope": predicted.calibration_slope(),
    }
