"""Refitting, and the choice of terms."""

from splinefit.api.fit.core import FitCore


class Selecting(FitCore):
    pass
