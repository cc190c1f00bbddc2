"""How well a fit predicts rows that it has not seen, and draws of what it predicts."""

from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import generator, public
from splinefit.api.fit.predicting import Predicting
from splinefit.api.inputs import new_responses
from splinefit.api.weights import prior_weights
from splinefit.bases.options import whole_number
from splinefit.data.frames import row_index
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import require_choice
from splinefit.inference.bands import Band, posterior_draws
from splinefit.inference.intervals import SCALES
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.prediction.prediction_tables import scores
from splinefit.prediction.predictions import complete_chunks, link_estimates
from splinefit.terms.limits import require_matrix

_MOST_DRAWS = 10_000_000


class Scoring(Predicting):
    @public
    def score(
        self,
        data: Any,
        *,
        level: float = 0.95,
        weights: Any = None,
        random_effects: bool = True,
        smoothing_uncertainty: bool = False,
    ) -> pd.DataFrame:
        """Measure the predictions for held-out rows, as means and as distributions.

        Parameters
        ----------
        data : DataFrame or dict of columns
            The predictors and the response. Rows with a missing value are left out.
        level : float, default 0.95
            Of the prediction intervals.
        weights : str, number or sequence, optional
            As for `splinefit.gam`. By default they are read as they were in training.
        random_effects, smoothing_uncertainty
            As for `predictions`.

        Returns
        -------
        pandas.DataFrame
            One row, labelled by the formula: ``nobs``; the errors ``rmse``, ``mae`` and
            ``mean_deviance``; ``log_score``, the mean negative log predictive density, so that
            lower is better; and the ``coverage`` and mean ``width`` of the prediction intervals.
        """
        model = widened(self._model, Band(level, smoothing_uncertainty=smoothing_uncertainty))
        observed = new_responses(model, data)
        trials = weights_of(observed)
        weighting = trials * prior_weights(model, data, weights)
        precisions = trials if model.response.weights_repeat_rows else weighting
        frame, blocks = self._new_rows(data, random_effects, observed=True)
        found = scores(model, frame, blocks, y_of(observed), weighting, precisions, level)
        return pd.DataFrame(found, index=pd.Index([self.formula], name="formula"))

    @public
    def draws(
        self,
        data: Any,
        *,
        size: int = 1000,
        scale: str = "response",
        random_effects: bool = True,
        smoothing_uncertainty: bool = False,
        seed: Any = 0,
    ) -> pd.DataFrame:
        """Draw the means of some rows jointly, for an interval on any function of them.

        Parameters
        ----------
        data, scale, random_effects, smoothing_uncertainty
            As for `predictions`. The table that `curve` returns will do as `data`.
        size : int, default 1000
        seed : int or numpy.random.Generator, default 0
            The same seed gives the same curves, whatever the rows.

        Returns
        -------
        pandas.DataFrame
            On the index of `data`, with a column a draw.
        """
        require_choice("scale", scale, SCALES)
        size = whole_number("size", size, 1, _MOST_DRAWS)
        model = widened(self._model, Band(smoothing_uncertainty=smoothing_uncertainty))
        frame, blocks = self._new_rows(data, random_effects)
        require_matrix(max(frame.n_rows, model.design.size), size, "Ask for fewer draws.")
        drawn = np.full((frame.n_rows, size), np.nan)
        rows, shared = np.flatnonzero(frame.complete()), generator(seed).integers(2**63)
        for chunk in complete_chunks(model, frame):
            estimates = link_estimates(model, blocks, chunk)
            eta = posterior_draws(estimates, np.random.default_rng(shared), model.test_df, size)
            drawn[rows[: len(eta)]] = eta if scale == "link" else model.estimate.model.mean(eta)
            rows = rows[len(eta) :]
        columns = pd.RangeIndex(size, name="draw")
        return pd.DataFrame(drawn, index=row_index(data), columns=columns, copy=False)
