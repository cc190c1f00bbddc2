"""What the summary of a stand-alone smoother says."""

import math
from collections.abc import Iterable
from typing import Any

from splinefit.prediction.smoothers.model import SmoothedModel
from splinefit.prediction.smoothers.smooths import LoessSmooth, SplineSmooth, WaveletSmooth
from splinefit.summaries.document import Document, Section
from splinefit.summaries.facts import Fact, data_facts
from splinefit.summaries.numbers import df_text, significant

_DEGREES = ("constant", "linear", "quadratic")


def spline_document(model: SmoothedModel[SplineSmooth]) -> Document:
    smooth, fitted = model.smooth, model.response_model
    lam = smooth.posterior.lam
    how = "as given" if smooth.method is None else f"chosen by {smooth.method}"
    lam_text = "infinite (a straight line)" if math.isinf(lam) else significant(lam)
    deviance = f"{significant(smooth.deviance, 5)} on {df_text(smooth.df_resid)} residual df"
    facts = [
        ("Family", f"{model.family.description}, {fitted.link.name} link"),
        ("Knots", f"{len(smooth.curve.knots):,}, one at each distinct value"),
        ("Smoothness", f"df {df_text(smooth.df)}, lam {lam_text}, {how}"),
        ("Deviance", deviance + ("" if smooth.converged else "; DID NOT CONVERGE")),
    ]
    if smooth.test_df is not None:
        facts.append(("Scale", _scale(smooth.scale, is_variance=fitted.is_linear)))
    if smooth.path is not None and smooth.method != "REML":  # whose constant is left out
        facts.append((str(smooth.method), significant(smooth.path.score.min(), 5)))
    return _document("Smoothing spline", model, facts)


def loess_document(model: SmoothedModel[LoessSmooth]) -> Document:
    smooth, hoods = model.smooth, model.smooth.curve.hoods
    how = "as given" if smooth.path is None else f"chosen by {smooth.path.method}"
    fitting = "robust (Tukey's biweight)" if smooth.robust else "least squares"
    facts = [
        ("Local fits", f"{_DEGREES[hoods.degree]}, {fitting}, of {hoods.size:,} rows each"),
        ("Smoothness", f"df {df_text(smooth.df)}, span {hoods.span:g}, {how}"),
        ("Scale", f"{_scale(smooth.scale)} on {df_text(smooth.df_resid)} residual df"),
    ]
    if smooth.path is not None:
        facts.append((smooth.path.method, significant(smooth.path.criterion.min(), 5)))
    return _document("Local regression", model, facts)


def wavelet_document(model: SmoothedModel[WaveletSmooth]) -> Document:
    fit = model.smooth.fit
    rule = fit.threshold if isinstance(fit.threshold, str) else f"{fit.threshold:g}, as given"
    facts = [
        ("Wavelet", fit.wavelet),
        ("Threshold", f"{rule}; {fit.shrinkage} shrinkage"),
        ("Scale", f"{significant(fit.noise**2)} (noise sd {significant(fit.noise)})"),
    ]
    rows = [
        (
            "scaling" if level is fit.coarse else str(level.level),
            significant(level.spacing),
            f"{len(level.coefficients):,}",
            f"{level.kept:,}",
            "" if level is fit.coarse else significant(level.threshold),
        )
        for level in (*fit.details, fit.coarse)
    ]
    header = ("level", "spacing", "coefficients", "kept", "threshold")
    caption = "Level 1 is the finest, and gives the noise. Scaling coefficients are never shrunk."
    levels = Section("Levels", header, tuple(rows), (caption,))
    return _document("Wavelet smooth", model, facts, levels)


def _document(
    title: str, model: SmoothedModel[Any], facts: Iterable[Fact], *sections: Section
) -> Document:
    about_data = data_facts(model.specification, model.response, model.nobs, model.n_dropped)
    return Document(title, (*about_data, *facts), sections, model.notes)


def _scale(scale: float, *, is_variance: bool = True) -> str:
    if math.isnan(scale):
        return "unknown"
    return significant(scale) + f" (residual sd {significant(math.sqrt(scale))})" * is_variance
