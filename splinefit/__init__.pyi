from . import datasets
from .api.anova import anova
from .api.correlation import AR1
from .api.cross_validation import cross_validate
from .api.design import Block, Design, design
from .api.diagnostics import Diagnostics
from .api.fit import Fit
from .api.gam import gam
from .api.load import load
from .api.plot import plot
from .api.questions.ranges import significant_ranges
from .api.report import report
from .api.sampling import Survey
from .api.smoothers.loess import LoessFit, loess
from .api.smoothers.spline import SplineFit, smooth_spline
from .api.smoothers.study import Smoother
from .api.smoothers.wavelet import WaveletFit, wavelet_smooth
from .api.summary import Summary
from .errors import FitWarning, SplinefitError
from .likelihoods import Family, NegativeBinomial, Quantile, Quasi, Tweedie
from .likelihoods.densities.declared import Likelihood
from .likelihoods.survival.families import Cox

__version__: str

__all__ = [
    "AR1",
    "Block",
    "Cox",
    "Design",
    "Diagnostics",
    "Family",
    "Fit",
    "FitWarning",
    "Likelihood",
    "LoessFit",
    "NegativeBinomial",
    "Quantile",
    "Quasi",
    "Smoother",
    "SplineFit",
    "SplinefitError",
    "Summary",
    "Survey",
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
    "report",
    "significant_ranges",
    "smooth_spline",
    "wavelet_smooth",
]
