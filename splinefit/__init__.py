"""Splines and generalized additive models from a formula and a DataFrame."""

from splinefit import datasets
from splinefit.api.anova import anova
from splinefit.api.cross_validation import cross_validate
from splinefit.api.design import Block, Design, design
from splinefit.api.diagnostics import Diagnostics
from splinefit.api.fit import Fit
from splinefit.api.gam import gam
from splinefit.api.load import load
from splinefit.api.plot import plot
from splinefit.api.ranges import significant_ranges
from splinefit.api.smoothers.loess import LoessFit, loess
from splinefit.api.smoothers.spline import SplineFit, smooth_spline
from splinefit.api.smoothers.study import Smoother
from splinefit.api.smoothers.wavelet import WaveletFit, wavelet_smooth
from splinefit.api.summary import Summary
from splinefit.errors import FitWarning, SplinefitError
from splinefit.families import Family, NegativeBinomial, Tweedie

__all__ = [
    "Block",
    "Design",
    "Diagnostics",
    "Family",
    "Fit",
    "FitWarning",
    "LoessFit",
    "NegativeBinomial",
    "Smoother",
    "SplineFit",
    "SplinefitError",
    "Summary",
    "Tweedie",
    "WaveletFit",
    "anova",
    "cross_validate",
    "datasets",
    "design",
    "gam",
    "load",
    "loess",
    "plot",
    "significant_ranges",
    "smooth_spline",
    "wavelet_smooth",
]
