"""The analysis of deviance of nested fits."""

import math
from collections.abc import Sequence

import numpy as np

from splinefit.errors import listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.intervals import Columns
from splinefit.inference.significance import NO_TEST, Significance, chi_square_test
from splinefit.inference.smoothing_uncertainty import corrected_df, upper_edf
from splinefit.likelihoods.families.smooth_quantile import QuantileLoss

_LEAST_DF = 0.5
"""On fewer df a chi-square is so skewed that a trifling gain in fit looks significant."""


def analysis_of_deviance(models: Sequence[FittedModel]) -> Columns:
    """Each fit against the one before it, with the scale of the largest, as in R."""
    df_resid = np.array([_df_resid(model) for model in models])
    deviance = np.array([model.whitened_deviance for model in models])
    # Deviances at different shapes, spreads or rhos have different zeros, unlike likelihoods.
    likelihoods = [model.likelihood for model in models]
    by_likelihood = any(own.has_extra or not own.is_deviance_comparable for own in likelihoods)
    by_likelihood &= not isinstance(likelihoods[0], QuantileLoss)
    by_likelihood |= not _share_correlation(models)
    if by_likelihood:
        deviance = np.array([-2 * model.statistics.log_likelihood for model in models])
    if len({own.known_scale is None for own in likelihoods}) > 1:
        df_resid -= [own.known_scale is None for own in likelihoods]
    df, gain = -np.diff(df_resid, prepend=np.nan), -np.diff(deviance, prepend=np.nan)
    largest = models[int(np.argmin(df_resid))]
    scale = largest.family._stated_scale(largest.scale)
    scale_df = largest.test_df and float(df_resid.min())
    if by_likelihood:
        scale, scale_df = 1.0, None
    tests = [NO_TEST]
    for j in range(1, len(models)):
        small, large = (j - 1, j) if df[j] > 0 else (j, j - 1)
        pair = f"Fits {j} and {j + 1}"
        if is_exact(largest):
            warn("The largest fit is exact, so there is no residual to test the others against.")
            tests.append(NO_TEST)
            continue
        tests.append(_test(pair, np.sign(df[j]) * gain[j] / scale, abs(df[j]), scale_df))
        if tests[-1] is not NO_TEST:
            _warn_of_nesting(pair, models[small], models[large])
    return {
        "df_resid": df_resid,
        "deviance": deviance,
        "df": df,
        "delta_deviance": gain,
        "statistic": np.array([test.statistic for test in tests]),
        "p_value": np.array([test.p_value for test in tests]),
    }


def _share_correlation(models: Sequence[FittedModel]) -> bool:
    given = {model.correlation and model.correlation.rho for model in models}
    return len(given) == 1 and not any(model.estimates_rho for model in models)


def _df_resid(model: FittedModel) -> float:
    """A penalized term counts tr(2F - FF), and more for estimating its smoothness, as in mgcv.

    A term whose df was given, and a lo() term, count their edf, as in the gam package.
    """
    upper, design = upper_edf(model), model.design
    used = sum(
        float(upper[design.slices[term.label]].sum())
        if term.penalty and not term.given_df
        else model.edf_of(term)
        for term in design.all_terms
    )
    selection = corrected_df(model) - float(model.posterior.edf.sum())
    return model.statistics.n_rows - used - selection - model.estimates_rho


def _test(pair: str, gain: float, df: float, scale_df: float | None) -> Significance:
    if df < _LEAST_DF:
        warn(
            f"{pair} differ by only {df:.2f} df, which is too little for a test, so there is no "
            "p-value. To ask if a smooth is straight, see p_nonlinear in its summary; to choose "
            "between fits of one size, compare their AIC."
        )
        return NO_TEST
    if gain < -1e-6 or math.isnan(gain):
        warn(
            f"{pair}: the one with more df fits worse, so there is no p-value. Prefer the other, "
            "and check that they are nested."
        )
        return NO_TEST
    return chi_square_test(max(float(gain), 0.0), float(df), scale_df)


def _warn_of_nesting(pair: str, small: FittedModel, large: FittedModel) -> None:
    used = set(large.specification.columns)
    if lost := [name for name in small.specification.columns if name not in used]:
        warn(
            f"{pair} may not be nested: only the smaller uses {listing(lost)}. If they are not, "
            "the p-value means nothing. Compare their AIC instead."
        )
    known = {term.label for term in small.design.terms}
    added = [b.label for b in large.design.terms if b.label not in known and b.is_penalized.all()]
    if added:
        warn(
            f"{pair} differ by {listing(added)}, which can shrink to nothing, and then this "
            "p-value is too small. Use that term's p_value in the summary of the larger fit."
        )
