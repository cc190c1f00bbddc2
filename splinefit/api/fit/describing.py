"""A fit's summary."""

from splinefit.api.fit.core import FitCore


class Describing(FitCore):
    pass
