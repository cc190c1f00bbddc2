"""`loess` and its result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from splinefit.api.arguments import number, public
from splinefit.api.smoothers.base import smooth_formula
from splinefit.api.smoothers.linear import LinearSmootherFit
from splinefit.api.smoothers.study import Smoother
from splinefit.api.summary import Summary
from splinefit.api.tables import path_table
from splinefit.bases.options import flag, is_number
from splinefit.errors import SplinefitError, require_choice
from splinefit.likelihoods import response_model
from splinefit.prediction.smoothers.linear import LoessMap
from splinefit.prediction.smoothers.smooths import LoessSmooth, loess_smooth
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS
from splinefit.smoothers.loess.span import METHODS
from splinefit.summaries.smoothers import loess_document


class LoessFit(LinearSmootherFit[LoessSmooth]):
    """A fitted local regression, which never changes. `splinefit.loess` makes it."""

    @property
    def span(self) -> float:
        """The share of the rows in each neighbourhood, as given or as chosen."""
        return float(self._model.smooth.curve.hoods.span)

    @property
    def degree(self) -> int:
        """The degree of the local polynomials."""
        return self._model.smooth.curve.hoods.degree

    @property
    def method(self) -> str | None:
        """What chose `span`: "LOOCV" or "GCV", or None if it was given."""
        path = self._model.smooth.path
        return None if path is None else path.method

    @public
    def path(self) -> pd.DataFrame:
        """The criterion at each span that the search tried. `splinefit.plot` draws it.

        Returns
        -------
        pandas.DataFrame
            ``span``, ``df``, ``score`` (lower is better) and ``chosen``, in order of df.
        """
        path = self._model.smooth.path
        if path is None:
            raise SplinefitError('The span was given, so nothing was searched. Use span="LOOCV".')
        chosen = path.spans == self.span
        return path_table({"span": path.spans}, path.df, path.criterion, chosen, path.method)

    @public
    def smoother(self) -> Smoother:
        """The linear smoother behind the fit: for a robust one, that at the final weights."""
        return Smoother(LoessMap.of(self._model), self._index)

    @public
    def summary(self) -> Summary:
        """An account of the fit, which prints as text and shows as HTML in a notebook."""
        return Summary(loess_document(self._model))

    @property
    def _smoothness(self) -> str:
        return f"span {self.span:g}, {super()._smoothness}"


@public
def loess(
    formula: str,
    data: Any,
    *,
    span: float | str = 0.75,
    degree: int = 2,
    robust: bool = False,
    weights: Any = None,
    normalize: bool = True,
    context: Mapping[str, object] | None = None,
) -> LoessFit:
    """Fit a local regression with tricube weights, as R's ``loess(surface="direct")`` does.

    Parameters
    ----------
    formula : str
        A response and one to four predictors, such as ``"mpg ~ weight + horsepower"``. They make
        one surface, not a sum of curves.
    data : DataFrame or dict of columns
        Rows with a missing value are dropped and counted.
    span : float or {"LOOCV", "GCV"}, default 0.75
        The share of the rows in each neighbourhood, or the criterion that chooses it.
    degree : {0, 1, 2}, default 2
    robust : bool, default False
        Refit with outliers weighted down, as R's ``family="symmetric"`` does.
    weights, context
        As for `gam`.
    normalize : bool, default True
        Divide each predictor by its trimmed standard deviation. Turn it off for map coordinates.

    Returns
    -------
    LoessFit

    Raises
    ------
    SplinefitError
        If the formula, an option or the data cannot be used.

    Warns
    -----
    FitWarning
        For each reason to distrust the fit. It is also in ``fit.notes``.

    Examples
    --------
    >>> import splinefit as sf
    >>> sf.loess("wage ~ age", sf.datasets.load("wage"), span=0.5).span
    0.5
    """
    if isinstance(span, str):
        require_choice("span", span, METHODS)
    if not (is_number(degree) and degree in (0, 1, 2)):
        raise SplinefitError(f"degree must be 0, 1 or 2, not {degree!r}.")
    fit = partial(
        loess_smooth,
        span=span if isinstance(span, str) else number("span", span),
        degree=int(degree),
        robust=flag("robust", robust),
        normalize=flag("normalize", normalize),
    )
    return LoessFit(
        *smooth_formula(
            "loess",
            fit,
            formula,
            data,
            model=response_model("gaussian", None),
            weights=weights,
            context=context,
            most_predictors=MAX_PREDICTORS,
        )
    )
