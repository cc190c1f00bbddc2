"""What the smoothing spline and local regression share: df, leverage and bands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.lazy import by_partition
from splinefit.api.smoothers.base import SmootherFit
from splinefit.api.smoothers.figures import smoother_panel
from splinefit.api.tables import prediction_table
from splinefit.api.weights import interval_weights
from splinefit.arrays import Floats
from splinefit.errors import collecting_notes, require_choice
from splinefit.inference.bands import Band
from splinefit.inference.intervals import SCALES, Columns, on_response_scale
from splinefit.plots.tables import Panel, plot_panels
from splinefit.prediction.predictive import Predictive
from splinefit.prediction.smoothers.bands import band_columns
from splinefit.prediction.smoothers.model import points_in
from splinefit.prediction.smoothers.smooths import LinearSmooth

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Learned = TypeVar("Learned", bound=LinearSmooth)


class LinearSmootherFit(SmootherFit[Learned]):
    @property
    def df(self) -> float:
        """The degrees of freedom: the trace of the smoother matrix, the constant included."""
        return self._model.smooth.df

    @property
    def df_resid(self) -> float:
        """The residual degrees of freedom, by which the squared residuals give `scale`."""
        return self._model.smooth.df_resid

    @property
    def scale(self) -> float:
        """The scale parameter: a variance, not a standard deviation."""
        return self._model.smooth.scale

    @property
    def leverage(self) -> pd.Series[float]:
        """Each row's influence on its own fitted value. They sum to `df`."""
        leverage = self._model.rows_for("leverage").results.leverage
        assert leverage is not None
        return self._by_row(leverage, "leverage")

    @public
    @by_partition
    def predictions(
        self,
        data: Any,
        *,
        level: float = 0.95,
        scale: str = "response",
        interval: str = "confidence",
        weights: Any = None,
        band: str = "pointwise",
    ) -> pd.DataFrame:
        """Predict the mean of each row, with its standard error and confidence interval.

        The interval is made on the link scale and then transformed.

        Parameters
        ----------
        data, scale
            As for `predict`.
        level : float, default 0.95
        interval : {"confidence", "prediction"}
            "prediction" adds ``pred_low`` and ``pred_high``, between which a new observation falls.
        weights : str, number or sequence, optional
            The weights or binomial trials of the new observations, for prediction intervals. By
            default they are read from `data` as they were in training.
        band : {"pointwise", "simultaneous"}
            Whether `level` holds for each row, or for all the rows at once.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``, on the index of `data`.
        """
        asked = Band(level, band)
        with collecting_notes():
            precisions = interval_weights(self._model, data, interval, scale, weights)
            columns = self._columns(self._new_points(data), scale, asked, precisions)
        return prediction_table(columns, data, asked)

    @public
    def plot(
        self,
        *,
        ax: Any = None,
        scale: str = "response",
        kind: str = "contour",
        level: float = 0.95,
        band: str = "pointwise",
    ) -> Figure:
        """Draw the curve and its band over the data, or the contours of a surface.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, a new figure.
        kind : {"contour", "surface", "slices"}
            How to draw several predictors. A third and a fourth have a panel at each quartile.
        scale, level, band
            As for `predictions`. On a link scale that is not the response's, the data are left out.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plot_panels([self._fitted_panel(level, scale, band)], ax, kind)

    def _fitted_panel(
        self, level: float = 0.95, scale: str = "response", band: str = "pointwise"
    ) -> Panel:
        model, wanted = self._model, Band(level, band)
        grid = model.grid(self.df)
        return smoother_panel(
            model,
            grid.shown,
            self._columns(points_in(model.design, grid.frame), scale, wanted),
            title=self._smoothness,
            band=wanted.label,
            scale=scale,
        )

    @property
    def _smoothness(self) -> str:
        return f"df {self.df:,.2f}"

    def _columns(self, x: Floats, scale: str, band: Band, weights: Floats | None = None) -> Columns:
        """With prediction intervals if there are `weights`."""
        require_choice("scale", scale, SCALES)
        smooth, likelihood = self._model.smooth, self._model.specification.likelihood
        on_link = band_columns(smooth, x, band)
        columns = on_link if scale == "link" else on_response_scale(on_link, likelihood.link)
        if weights is None:
            return columns
        rows = on_link["estimate"][None], on_link["std_error"][None, None] ** 2, weights
        predictive = Predictive(likelihood, smooth.scale, smooth.test_df or smooth.df_resid, *rows)
        low, high = predictive.interval(band.level)
        return {**columns, "pred_low": low, "pred_high": high}
