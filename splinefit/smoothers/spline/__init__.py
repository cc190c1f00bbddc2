"""The natural cubic smoothing spline with a knot at every distinct x, in O(n) time and memory."""

from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.fit import SplineFit, fit_spline
from splinefit.smoothers.spline.posterior import Posterior
from splinefit.smoothers.spline.search import CriterionPath

__all__ = ["CriterionPath", "Curve", "Posterior", "SplineFit", "fit_spline"]
