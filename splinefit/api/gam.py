"""`gam`: from a formula and data to a fit."""

from collections.abc import Mapping, Sequence
from typing import Any

from splinefit.api.arguments import (
    formula_texts,
    public,
    selection_settings,
    smooth_settings,
    with_labels,
)
from splinefit.api.columns_at_hand import data_at_hand
from splinefit.api.correlation import AR1, autoregression
from splinefit.api.fit import Fit
from splinefit.api.inputs import training_source, weights_expression
from splinefit.api.pipeline import fit_model
from splinefit.api.sampling import Survey, with_sampling
from splinefit.data.frames import column_names, has_index
from splinefit.designs.formulas import read_formulas
from splinefit.designs.parameter_formulas import matched
from splinefit.designs.specification import Specification
from splinefit.errors import collecting_notes
from splinefit.likelihoods import FamilyOption, response_model


@public
def gam(
    formula: str | Sequence[str],
    data: Any,
    *,
    family: FamilyOption = "gaussian",
    link: str | None = None,
    weights: Any = None,
    method: str = "REML",
    select: bool = False,
    gamma: float = 1.0,
    knots: Mapping[str, Any] | None = None,
    sp: Any = None,
    context: Mapping[str, object] | None = None,
    cov_type: str | None = None,
    cluster: str | None = None,
    survey: Survey | None = None,
    correlation: AR1 | None = None,
    labels: Mapping[str, str] | None = None,
) -> Fit:
    """Fit a generalized additive model. With no penalized term it is R's ``lm`` or ``glm``.

    Parameters
    ----------
    formula : str or list of str
        Such as ``"wage ~ ns(age, df=4) + s(year) + C(education)"``. A list such as
        ``["y ~ s(x)", "sigma ~ s(x)"]`` also models other parameters of the distribution.
        ``Surv(time, event)`` on the left gives a Cox model, and ``strata(set)`` with the binomial
        family gives conditional logistic regression.
    data : DataFrame or dict of columns
        From pandas, polars, Arrow or Dask. Rows with a missing value are dropped and counted.
    family : str, Family or Likelihood, default "gaussian"
        "gaussian", "binomial", "poisson", "gamma", "quasipoisson", "quasibinomial",
        "negative_binomial", "tweedie", "inverse_gaussian", "beta", "student_t", "ordinal",
        "multinomial", "zero_inflated_poisson", "zero_inflated_negative_binomial",
        "box_cox_normal" or "box_cox_t"; R's name or call, such as "betar" or "Gamma(log)"; or an
        instance such as ``NegativeBinomial(theta=2)`` or ``Quantile(0.9)``.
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
    sp : array-like, optional
        Smoothing parameters on mgcv's scale and in its order, one for each penalty of the smooths.
        A negative one is estimated, and a term's own ``sp=`` or ``lam=`` comes first.
    context : dict, optional
        Values and row-wise functions that the formula may name beside the columns.
    cov_type : {"HC0", "HC1", "HC2", "HC3"}, optional
        Use this sandwich covariance, which holds even if the family's variance is wrong.
    cluster : str, optional
        A column, or an expression of columns, whose rows may be dependent where it is the same.
        Every interval and test then uses the cluster-robust covariance.
    survey : Survey, optional
        The weights, clusters and strata of a complex survey, for design-based intervals and tests.
    correlation : AR1, optional
        Errors that are correlated in time, as in ``AR1(time="day", by="id")``. For a family other
        than the gaussian it is a working correlation, and the fit has no likelihood.
    labels : dict, optional
        What plots, printed tables and reports call the columns, as in ``{"bmi": "BMI (kg/m²)"}``.
        An expression of the formula, such as its response, can have one too.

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
        likelihood, texts = matched(formula_texts(formula), response_model(family, link))
        specification = Specification(
            read_formulas(texts, likelihood.parameters, column_names(data), context),
            likelihood,
            weights_expression(weights, data, context),
            selection_settings(method, gamma),
            smooth_settings(select, knots, sp),
            correlation=autoregression(correlation, data, context),
        )
        specification = with_sampling(
            specification, data, context, cov_type=cov_type, cluster=cluster, survey=survey
        )
        specification = with_labels(specification, labels, column_names(data))
        tables, index = training_source(data, specification.columns, weights)
        return Fit(fit_model(specification, tables), index, has_index(data), data_at_hand(data))
