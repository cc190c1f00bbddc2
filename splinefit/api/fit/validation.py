"""How well a fit predicts: its scores, its calibration, and the optimism of both."""

from __future__ import annotations

from typing import Any

import pandas as pd

from splinefit import prediction, selection
from splinefit.api.arguments import generator, public
from splinefit.api.calibration import calibration_table
from splinefit.api.columns_at_hand import named_column
from splinefit.api.fit.results import FitResults
from splinefit.api.inputs import require_complete
from splinefit.api.pipeline import fit_model
from splinefit.api.weights import observed_rows
from splinefit.bases.options import whole_number
from splinefit.data.levels import as_labels
from splinefit.errors import collecting_notes
from splinefit.inference.bands import Band
from splinefit.inference.intervals import require_level
from splinefit.inference.smoothing_uncertainty import widened

MOST_RESAMPLES = 100_000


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
            regression on the linear predictor. They are ideally 0 and 1. A Cox or conditional
            logistic model has ``nobs``, the ``mean_deviance`` of the partial likelihood within
            these rows, their ``c_index`` and the ``calibration_slope``.
            A `Quantile` also has its ``pinball_loss``, and the ``share_below`` it.
            Classes have the ``accuracy`` of `predict` in place of ``rmse``, and ``brier``, summed
            over the classes. Only if they are ordered have they the rest.
        """
        model = widened(self._model, Band(level, smoothing_uncertainty=smoothing_uncertainty))
        found = prediction.scores.scores(
            model, *observed_rows(model, data, weights, random_effects), level
        )
        return pd.DataFrame(found, index=pd.Index([model.specification.text], name="formula"))

    @public
    def calibration(
        self,
        data: Any = None,
        *,
        time: Any = None,
        level: float = 0.95,
        band: str = "pointwise",
        weights: Any = None,
        random_effects: bool = True,
    ) -> pd.DataFrame:
        """The mean response at each predicted value, as a smooth curve with its band.

        Parameters
        ----------
        data : DataFrame or dict of columns, optional
            Held-out rows. By default the training rows, which flatter the fit.
        time : number or duration, optional
            For a Cox model, the time by which its risks are predicted.
        level, band
            As for `predictions`.
        weights, random_effects
            As for `score`.

        Returns
        -------
        pandas.DataFrame
            ``predicted``, then the ``estimate`` of what was observed there, with ``std_error``,
            ``conf_low`` and ``conf_high``. Each ``class`` of a response has its own curve.
            `splinefit.plot` draws it against the line of perfect calibration.
        """
        asked = Band(level, band, smoothing_uncertainty=band == "simultaneous")
        with collecting_notes():
            return calibration_table(self._model, data, weights, random_effects, asked, time)

    @public
    def validate(
        self, *, resamples: int = 200, groups: Any = None, level: float = 0.95, seed: Any = 0
    ) -> pd.DataFrame:
        """Correct the training rows' scores for optimism, by the bootstrap, as R's rms does.

        Each resample is fitted afresh: its knots, its smoothness and any stepwise search. The
        optimism is the mean of its scores on its own rows, less those on the original rows.

        Parameters
        ----------
        resamples : int, default 200
        groups : str or array-like, optional
            A column, or a label for each row. A group's rows are drawn together. By default they
            are the fit's clusters, series, matched sets or outermost random groups, if it has any.
            The corrected scores are then those to expect in new groups.
        level : float, default 0.95
            Of the prediction intervals.
        seed : int or numpy.random.Generator, default 0

        Returns
        -------
        pandas.DataFrame
            ``apparent``, ``optimism`` and ``corrected``, indexed by the columns of `score`. The
            heading of the columns says what was resampled.

        Warns
        -----
        FitWarning
            If some resamples cannot be fitted, or cannot predict some rows. It counts them.
        """
        size, rng = whole_number("resamples", resamples, 1, MOST_RESAMPLES), generator(seed)
        model, level = self._model, require_level(level)
        with collecting_notes():
            bootstrap = selection.Bootstrap.of(
                model, selection.counted_frame(model), self._given_groups(groups)
            )
            origin = selection.Origin.of(model, selection.PURPOSE, fit_model)
            return selection.optimism_table(model, origin, bootstrap, size, rng, level)

    def _given_groups(self, groups: Any) -> selection.Groups | None:
        model = self._model
        if (named := named_column("groups", groups, model, self._index, self._data)) is None:
            return None
        column = require_complete("groups", named.column.take(selection.counted_rows(model)))
        return selection.Groups(selection.crossed(as_labels(column).codes), named.label)
