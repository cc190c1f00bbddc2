"""`wavelet_smooth` and its result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.smoothers.base import SmootherFit, smooth_formula
from splinefit.api.smoothers.figures import smoother_panel
from splinefit.api.summary import Summary
from splinefit.data.columns import Table
from splinefit.data.frames import to_pandas
from splinefit.designs.marginals import like
from splinefit.errors import SplinefitError, counted
from splinefit.likelihoods import response_model
from splinefit.plots.smoothers import plot_wavelet_levels
from splinefit.plots.tables import Panel, plot_panels
from splinefit.prediction.smoothers import smooths
from splinefit.summaries.smoothers import wavelet_document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOT_LINEAR = "Thresholding is not linear in the response, so a wavelet smooth has no"


class WaveletFit(SmootherFit[smooths.WaveletSmooth]):
    """A wavelet smooth, which never changes. `splinefit.wavelet_smooth` makes it.

    `predict` joins the fitted values by straight lines, and holds them level beyond the ends.
    """

    @property
    def scale(self) -> float:
        """The variance of the noise, from the median size of the finest coefficients."""
        return self._model.smooth.fit.noise**2

    @public
    def coefficients(self) -> pd.DataFrame:
        """The wavelet coefficients of the series, before and after shrinkage.

        Returns
        -------
        pandas.DataFrame
            A row for each: its ``kind`` ("detail", or "scaling", which is never shrunk), ``level``
            (1 is the finest), ``position`` along the predictor, ``raw`` value, ``threshold``, and
            ``estimate`` after shrinkage. A few lie beyond the ends, where the series is reflected.
        """
        smooth = self._model.smooth
        levels = [*smooth.fit.details, smooth.fit.coarse]
        sizes = [len(level.positions) for level in levels]
        positions = np.concatenate([level.positions for level in levels])
        return pd.DataFrame(
            {
                "kind": np.repeat(["detail"] * len(smooth.fit.details) + ["scaling"], sizes),
                "level": np.repeat([level.level for level in levels], sizes),
                "position": to_pandas(like(smooth.times, positions)),
                "raw": np.concatenate([level.coefficients for level in levels]),
                "threshold": np.repeat([level.threshold for level in levels], sizes),
                "estimate": np.concatenate([level.shrunk for level in levels]),
            }
        )

    @public
    def plot(self, *, ax: Any = None) -> Figure:
        """Draw the smooth over the data.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plot_panels([self._fitted_panel()], ax)

    def _fitted_panel(self) -> Panel:
        model, fit = self._model, self._model.smooth.fit
        shown = Table(
            {model.design.variables[0].label: like(model.smooth.times, fit.t)}, len(fit.t)
        )
        return smoother_panel(model, shown, {"estimate": fit.fitted}, title=self._smoothness)

    @public
    def plot_coefficients(self, *, ax: Any = None) -> Figure:
        """Draw the detail coefficients as spikes, a row for each level, with those kept in colour.

        Those of the reflection beyond the ends are left out.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib.figure.Figure
        """
        table, label = self.coefficients(), self._model.design.variables[0].label
        smooth = self._model.smooth
        first, last = to_pandas(like(smooth.times, smooth.fit.t[[0, -1]]))
        shown = (table["kind"] == "detail") & table["position"].between(first, last)
        return plot_wavelet_levels(table[shown], label, ax)

    @public
    def summary(self) -> Summary:
        """An account of the fit, with the threshold and the coefficients kept at each level."""
        return Summary(wavelet_document(self._model))

    def predictions(self, data: Any, **options: Any) -> NoReturn:
        """Raise an error: a wavelet smooth has no standard errors."""
        raise SplinefitError(
            f"{_NOT_LINEAR} standard errors or bands. Use predict, or smooth_spline for a band."
        )

    @public
    def smoother(self) -> NoReturn:
        """Raise an error: a wavelet smooth is not a linear smoother."""
        raise SplinefitError(f"{_NOT_LINEAR} smoother matrix. Study its coefficients() instead.")

    @property
    def _smoothness(self) -> str:
        fit = self._model.smooth.fit
        return f"{fit.wavelet}, {counted(fit.kept, 'coefficient')} kept"


@public
def wavelet_smooth(
    formula: str,
    data: Any,
    *,
    wavelet: str = "sym8",
    threshold: str | float = "universal",
    shrinkage: str = "soft",
    levels: int | None = None,
    context: Mapping[str, object] | None = None,
) -> WaveletFit:
    """Smooth an evenly spaced series by shrinking its wavelet coefficients.

    Parameters
    ----------
    formula : str
        A response and its time, such as ``"y ~ t"``. The rows may be in any order.
    data : DataFrame or dict of columns
        One row at each time, with no gaps. Any number of rows will do.
    wavelet : str, default "sym8"
        An orthogonal wavelet of PyWavelets: "haar", or one such as "db4", "sym8" or "coif2".
    threshold : {"universal", "SURE"} or float
        The noise times sqrt(2 log n), SureShrink's choice at each level, or a number in the
        response's units.
    shrinkage : {"soft", "hard"}
        Whether the coefficients that pass the threshold are moved towards zero by it.
    levels : int, optional
        By default, the most at which a wavelet fits within the series.
    context : dict, optional
        As for `gam`.

    Returns
    -------
    WaveletFit

    Raises
    ------
    SplinefitError
        If the formula, an option or the data cannot be used, as when the times are uneven.

    Examples
    --------
    >>> import splinefit as sf
    >>> steps = {"t": range(16), "y": [0.0] * 8 + [5.0] * 8}
    >>> fit = sf.wavelet_smooth("y ~ t", steps, wavelet="haar", threshold=1, shrinkage="hard")
    >>> fit.predict({"t": [7, 8]}).round(6).abs().tolist()
    [0.0, 5.0]
    """
    fit = partial(
        smooths.wavelet_smooth,
        wavelet=wavelet,
        threshold=threshold,
        shrinkage=shrinkage,
        levels=levels,
    )
    model = response_model("gaussian", None)
    return WaveletFit(
        *smooth_formula("wavelet_smooth", fit, formula, data, model=model, context=context)
    )
