"""Splines and generalized additive models from a formula and a DataFrame."""

from splinefit import datasets
from splinefit.api.design import Design, design
from splinefit.api.fit import Fit
from splinefit.api.gam import gam
from splinefit.api.plot import plot
from splinefit.api.summary import Summary
from splinefit.errors import FitWarning, SplinefitError
from splinefit.families import Family, NegativeBinomial, Tweedie

__all__ = [
    "Design",
    "Family",
    "Fit",
    "FitWarning",
    "NegativeBinomial",
    "SplinefitError",
    "Summary",
    "Tweedie",
    "datasets",
    "design",
    "gam",
    "plot",
]
