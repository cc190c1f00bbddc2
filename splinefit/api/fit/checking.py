"""A fit's diagnostics."""

from splinefit.api.fit.core import FitCore


class Checking(FitCore):
    pass
