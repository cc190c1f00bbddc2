"""Tables and pages for a paper."""

from splinefit.api.fit.core import FitCore


class Reporting(FitCore):
    pass
