"""A fit in a file."""

from splinefit.api.fit.core import FitCore


class Saving(FitCore):
    pass
