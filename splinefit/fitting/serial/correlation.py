"""The correlation of AR(1) errors, and what a fit knows of it."""

import math

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.data.time_steps import Step
from splinefit.likelihoods import Family
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.records import record, value_record


@value_record
class Decay:
    """Errors that are `span` steps apart have this `correlation`.

    The span is 1 unless a step is so short that rho could not be told from 1.
    """

    correlation: float
    span: float = 1.0

    def at(self, gaps: Floats) -> Floats:
        """A negative correlation needs gaps that are whole steps."""
        size = abs(self.correlation) ** (gaps / self.span)
        return size if self.correlation >= 0 else np.where(gaps % 2 == 1, -size, size)

    @property
    def rho(self) -> float:
        return float(self.at(np.ones(1))[0])


@record
class Profile:
    """The criterion along Fisher's z of the correlation, with all else chosen anew at each."""

    z: Floats
    """In rising order."""
    roots: Floats
    """The square root of twice the criterion's rise above its minimum: nearly linear in z."""
    least: float
    """The least correlation that there can be: -1, or 0."""
    shifts: Floats
    """How far a standard error of z moves the penalties' free parameters, then the log scale."""

    def interval(self, level: float) -> tuple[float, float]:
        """The correlations that a likelihood-ratio test does not reject."""
        critical = special.ndtri((1 + level) / 2)
        inside = np.flatnonzero(self.roots <= critical)

        def end(inner: int, outer: int, limit: float) -> float:
            if not 0 <= outer < len(self.z):
                return limit
            return math.tanh(
                np.interp(critical, self.roots[[inner, outer]], self.z[[inner, outer]])
            )

        return end(inside[0], inside[0] - 1, self.least), end(inside[-1], inside[-1] + 1, 1.0)


@record
class SerialCorrelation:
    decay: Decay
    step: Step
    n_series: int
    log_determinant: float
    """Of the errors' correlation matrix."""
    profile: Profile | None
    """None if rho was given."""

    @property
    def rho(self) -> float:
        return self.decay.rho

    def interval(self, level: float) -> tuple[float, float]:
        """Of rho, or NaN if it was given."""
        if self.profile is None:
            return math.nan, math.nan
        low, high = (Decay(end, self.decay.span).rho for end in self.profile.interval(level))
        return low, high


def has_likelihood(family: Family, correlation: SerialCorrelation | None) -> bool:
    """Only normal errors have a joint distribution that a correlation settles."""
    return family.has_likelihood and (correlation is None or isinstance(family, Gaussian))
