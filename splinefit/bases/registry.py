"""The penalized bases of one variable, by the name that ``bs=`` gives them."""

from collections.abc import Callable

from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.cyclic import cyclic
from splinefit.bases.p_spline import p_spline
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.smoothing_spline import smoothing_spline
from splinefit.bases.thin_plate import thin_plate

SMOOTH_BASES: dict[str, Callable[..., PiecewiseBasis]] = {
    "tp": thin_plate,
    "cr": cubic_regression,
    "ps": p_spline,
    "cc": cyclic,
    "ss": smoothing_spline,
}
