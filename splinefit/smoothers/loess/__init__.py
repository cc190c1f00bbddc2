"""Local regression with tricube weights, equal to R's ``loess(surface="direct")``.

Tied rows are collapsed, and the method follows the number of distinct points:

- up to 1,500: the smoother's rows, in NumPy, with every statistic exact;
- more, with one predictor: exact fits from running sums, in linear time;
- up to 10,000, with several: exact fits from compiled sums over all pairs;
- more, with several: interpolation between exact fits at up to 1,500 vertices. Each fit measures
  its error, which is largest at isolated points and grows with more predictors or a smaller span.
"""

from splinefit.smoothers.loess.fit import LoessFit, check_interpolation, fit_loess
from splinefit.smoothers.loess.neighbourhoods import Points, collapse
from splinefit.smoothers.loess.smoother import LoessCurve, LoessSmoother
from splinefit.smoothers.loess.span import SpanPath

__all__ = [
    "LoessCurve",
    "LoessFit",
    "LoessSmoother",
    "Points",
    "SpanPath",
    "check_interpolation",
    "collapse",
    "fit_loess",
]
