"""`smooth_spline` and its result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import derivative_order, number, public
from splinefit.api.inputs import table_at
from splinefit.api.smoothers.base import smooth_formula
from splinefit.api.smoothers.linear import LinearSmootherFit
from splinefit.api.smoothers.study import Smoother
from splinefit.api.summary import Summary
from splinefit.api.tables import described, path_table, tidy_table
from splinefit.errors import SplinefitError, collecting_notes, require_choice
from splinefit.inference.bands import Band
from splinefit.inference.intervals import with_tests
from splinefit.likelihoods import Family, response_model
from splinefit.plots.recipe import Recipe
from splinefit.plots.wording import link_scale, slope_label
from splinefit.prediction.smoothers.linear import SplineMap
from splinefit.prediction.smoothers.slopes import slope_columns
from splinefit.prediction.smoothers.smooths import SplineSmooth, spline_smooth
from splinefit.smoothers.spline.fit import METHODS
from splinefit.summaries.smoothers import spline_document
from splinefit.terms.variables import columns_of


class SplineFit(LinearSmootherFit[SplineSmooth]):
    """A fitted smoothing spline, which never changes. `splinefit.smooth_spline` makes it."""

    @property
    def lam(self) -> float:
        """The smoothing parameter, in the predictor's units. It is infinite for a straight line."""
        return self._model.smooth.posterior.lam

    @property
    def method(self) -> str | None:
        """What chose `lam`: "GCV", "LOOCV" or "REML", or None if df or lam was given."""
        criterion = self._model.smooth.method
        return "GCV" if criterion == "UBRE" else criterion

    @property
    def family(self) -> Family:
        """The family."""
        return self._model.response_model.family

    @property
    def link(self) -> str:
        """The name of the link function."""
        return self._model.response_model.link.name

    @property
    def deviance(self) -> float:
        """The deviance, which for the gaussian family is the weighted residual sum of squares."""
        return self._model.smooth.deviance

    @property
    def converged(self) -> bool:
        """Whether the iterations for a likelihood reached an optimum."""
        return self._model.smooth.converged

    @public
    def slopes(
        self,
        variable: str | None = None,
        at: Any = None,
        *,
        order: int = 1,
        level: float = 0.95,
        band: str = "pointwise",
    ) -> pd.DataFrame:
        """The first or second derivative of the curve on the link scale, with its interval.

        Parameters
        ----------
        variable : str, optional
            The predictor's column, which may be left out. The slope of ``y ~ log(x)`` is for a
            unit of x, and that along dates is for a day.
        at : sequence, DataFrame or dict of columns, optional
            Its values. By default, a grid over the training range.
        order : {1, 2}
            The interval of a second derivative allows for sampling error but not for bias.
        level : float, default 0.95
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds the derivative over the training range, and at `at`.

        Returns
        -------
        pandas.DataFrame
            The column, then ``estimate``, ``std_error``, ``statistic`` and ``p_value`` of the test
            that it is zero at that point, ``conf_low`` and ``conf_high``.
        """
        model, order = self._model, derivative_order(order)
        name, *others = columns_of(model.design.variables)
        if others:
            raise SplinefitError(
                f"{model.design.variables[0].label} is made of several columns, so it has no one "
                "slope. Make it a column of the data, and smooth along that."
            )
        if not isinstance(variable, str | None):
            raise SplinefitError(f"Give the values of {name} by keyword, as at=[...].")
        require_choice("variable", variable or name, [name])
        wanted = Band(level, band)
        with collecting_notes():
            table, index = (
                (model.grid(self.df).shown, None) if at is None else table_at(model.design, at)
            )
            columns = with_tests(slope_columns(model, table, order, wanted), model.smooth.test_df)
        result = tidy_table(table, columns, index)
        y_label = slope_label(link_scale(model), order, name, table[name])
        recipe = Recipe(
            "effect",
            [result.columns[0]],
            y_label,
            band=wanted.label,
            reference=0.0,
            marks_ranges=True,
        )
        return described(result, recipe)

    @public
    def path(self) -> pd.DataFrame:
        """The criterion at each lam that the search tried. `splinefit.plot` draws it.

        Returns
        -------
        pandas.DataFrame
            ``lam``, ``df``, ``score`` (lower is better) and ``chosen``, in order of df. If the
            first row is chosen, the fit is the straight line that it approaches.
        """
        path, criterion = self._model.smooth.path, self._model.smooth.method
        if criterion is None:
            raise SplinefitError("df or lam was given, so nothing was searched. Leave them out.")
        if path is None:
            raise SplinefitError("The data left nothing to choose, so no lam was tried. See notes.")
        chosen = np.arange(len(path.lam)) == np.argmin(path.score)
        return path_table({"lam": path.lam}, path.df, path.score, chosen, criterion)

    @public
    def smoother(self) -> Smoother:
        """The linear smoother behind the fit: for a likelihood, that at the final weights."""
        return Smoother(SplineMap.of(self._model), self._index)

    @public
    def summary(self) -> Summary:
        """An account of the fit, which prints as text and shows as HTML in a notebook."""
        return Summary(spline_document(self._model))


@public
def smooth_spline(
    formula: str,
    data: Any,
    *,
    df: float | None = None,
    lam: float | None = None,
    method: str | None = None,
    family: str | Family = "gaussian",
    link: str | None = None,
    weights: Any = None,
    context: Mapping[str, object] | None = None,
) -> SplineFit:
    """Fit the natural cubic smoothing spline, with a knot at every distinct x.

    It minimises the deviance plus `lam` times the integral of the squared second derivative. Give
    at most one of `df`, `lam` and `method`.

    Parameters
    ----------
    formula : str
        A response and one predictor, such as ``"wage ~ age"`` or ``"log(y) ~ log(x)"``.
    data : DataFrame or dict of columns
        Rows with a missing value are dropped and counted.
    df : float, optional
        The trace of the smoother, from 2 (a straight line) to the number of distinct x.
    lam : float, optional
        In the predictor's own units, with dates in days. Zero interpolates.
    method : {"GCV", "LOOCV", "REML"}, optional
        How `lam` is chosen. By default GCV for least squares, and REML for any other likelihood.
        Where the scale is known, "GCV" is UBRE.
    family, link, weights, context
        As for `gam`. A family's shape must be given, as in ``NegativeBinomial(theta=2)``.

    Returns
    -------
    SplineFit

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
    >>> fit = sf.smooth_spline("wage ~ age", sf.datasets.load("wage"), method="LOOCV")
    >>> round(fit.df, 1)
    6.8
    """
    options = {"df": df, "lam": lam, "method": method}
    if len(given := [name for name, value in options.items() if value is not None]) > 1:
        raise SplinefitError(f"{' and '.join(given)} each set the smoothness. Give only one.")
    model = response_model(family, link)
    if model.family.free_shape is not None:
        raise SplinefitError(
            f"smooth_spline cannot estimate the shape of the {model.family.name} family. Give it, "
            'as in NegativeBinomial(theta=2) or Tweedie(power=1.5), or use gam with s(x, bs="ss").'
        )
    if method is None:
        method = "GCV" if model.is_linear else "REML"
    require_choice("method", method, METHODS)
    fit = partial(
        spline_smooth,
        model=model,
        df=None if df is None else number("df", df),
        lam=None if lam is None else number("lam", lam),
        method=method,
    )
    return SplineFit(
        *smooth_formula(
            "smooth_spline", fit, formula, data, model=model, weights=weights, context=context
        )
    )
