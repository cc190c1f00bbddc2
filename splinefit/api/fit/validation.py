"""How well a fit predicts: its scores, its calibration, and the optimism of both."""

from typing import Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.api.weights import observed_rows
from splinefit.inference.bands import Band
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.prediction.scores import scores


class ValidationMethods(FitResults):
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
            The predictors and the response. Rows that `predict` gives NaN for are left out.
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
            A binomial fit has the ``c_index``, or area under the ROC curve, and the ``brier``
            score. Last come ``calibration_intercept`` and ``calibration_slope``, of the response's
            regression on the linear predictor. They are ideally 0 and 1.
        """
        model = widened(self._model, Band(level, smoothing_uncertainty=smoothing_uncertainty))
        found = scores(model, *observed_rows(model, data, weights, random_effects), level)
        return pd.DataFrame(found, index=pd.Index([model.specification.text], name="formula"))
