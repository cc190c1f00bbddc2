"""A fit's figures."""

from splinefit.api.fit.core import FitCore


class Plotting(FitCore):
    pass
