"""`gam`: from a formula and data to a fit."""

from collections.abc import Mapping
from typing import Any

from splinefit.api.arguments import public, selection, smooth_settings
from splinefit.api.fit import Fit
from splinefit.api.inputs import training_source, weights_expression
from splinefit.data.frames import column_names
from splinefit.designs.training import read_formula
from splinefit.errors import collecting_notes
from splinefit.fitting.model import Specification, fit_model
from splinefit.likelihoods import Family, response_model


@public
def gam(
    formula: str,
    data: Any,
    *,
    family: str | Family = "gaussian",
    link: str | None = None,
    weights: Any = None,
    method: str = "REML",
    select: bool = False,
    gamma: float = 1.0,
    knots: Mapping[str, Any] | None = None,
    context: Mapping[str, object] | None = None,
) -> Fit:
    """Fit a generalized additive model. With no penalized term it is R's ``lm`` or ``glm``.

    Parameters
    ----------
    formula : str
        Such as ``"wage ~ ns(age, df=4) + s(year) + C(education)"``.
    data : DataFrame or dict of columns
        From pandas, polars, Arrow or Dask. Rows with a missing value are dropped and counted.
    family : str or Family, default "gaussian"
        "gaussian", "binomial", "poisson", "gamma", "quasipoisson", "quasibinomial",
        "negative_binomial", "tweedie", or an instance such as ``NegativeBinomial(theta=2)``.
    link : str, optional
        By default, R's link for the family.
    weights : str or array-like, optional
        Prior weights: a column, an expression of columns, or a number for each row.
    method : {"REML", "ML", "GCV"}
        How smoothing parameters are chosen. Where the scale is known, "GCV" is UBRE.
    select : bool, default False
        Penalize each smooth's straight line too, so that the term can shrink to nothing.
    gamma : float, default 1
        Above 1, gives smoother fits, as if there were that many times fewer rows.
    knots : dict, optional
        The knots of each smoothed variable, by name, as in mgcv.
    context : dict, optional
        Values and row-wise functions that the formula may name beside the columns.

    Returns
    -------
    Fit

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
    >>> fit = sf.gam("wage ~ ns(age, df=4) + s(year) + C(education)", sf.datasets.load("wage"))
    >>> round(float(fit.edf["s(year)"]), 2)
    1.09
    """
    with collecting_notes():
        specification = Specification(
            read_formula(formula, column_names(data), context),
            response_model(family, link),
            weights_expression(weights, data, context),
            selection(method, gamma),
            smooth_settings(select, knots),
        )
        tables, index = training_source(data, specification.columns, weights)
        return Fit(fit_model(specification, tables), index)
