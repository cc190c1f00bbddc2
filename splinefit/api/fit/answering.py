"""Questions about a curve."""

from splinefit.api.fit.core import FitCore


class Answering(FitCore):
    pass
