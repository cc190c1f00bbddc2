"""Splines and generalized additive models from a formula and a DataFrame."""

from splinefit import datasets
from splinefit.errors import FitWarning, SplinefitError

__all__ = ["FitWarning", "SplinefitError", "datasets"]
