"""The part of REML and ML that holds the scale parameter, minimised over it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.response import weights_of, y_of
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.numerics import Tally

_DIFFERENCE = 1e-3
_CUBIC_ERROR = 1e-6
"""In units of log likelihood."""


class Profiled(NamedTuple):
    """A function of the penalized deviance, two derivatives, and the scale that attains it."""

    value: float
    slope: float
    curvature: float
    scale: float


@dataclass(eq=False)
class ScaleProfile:
    """``(D / 2 scale - saturated log likelihood) / gamma - n_integrated / 2 * log(2 pi scale)``."""

    likelihood: Likelihood
    frames: Source[Table]
    n_rows: int
    n_integrated: int
    gamma: float
    at_one: float | None = None
    """The saturated log likelihood at a scale of 1, if an earlier pass has found it."""
    _parabola: tuple[float, float, float, float] | None = field(default=None, init=False)
    _log_scale: float | None = field(default=None, init=False)
    """Where the last search ended."""

    def for_extra(self, likelihood: Likelihood) -> "ScaleProfile":
        """For the same likelihood with other extra parameters."""
        if not likelihood.extra_moves_saturated:
            return self
        moved = replace(self, likelihood=likelihood)
        moved._log_scale, own = self._log_scale, likelihood.saturated_tally(*np.empty((2, 0)))
        if own is not None and self._tally is not None and self._tally.serves_any_shape:
            vars(moved)["_tally"] = replace(self._tally, function=own.function)
        return moved

    def at(self, deviance: float) -> Profiled:
        known = self.likelihood.known_scale
        scale = known or deviance / (self.n_rows - self.gamma * self.n_integrated)
        saturated, bend = self._saturated_at_one, 0.0
        if known is None and self.likelihood.scale_has_closed_form:
            saturated -= self.n_rows / 2 * math.log(scale)
        elif known is None:
            scale, saturated, bend = self._search(deviance, scale)
        slope = 1 / (2 * scale * self.gamma)
        value = deviance * slope - saturated / self.gamma
        value -= self.n_integrated / 2 * math.log(2 * math.pi * scale)
        curvature = 0.0 if known else -slope / (deviance - bend * 2 * scale)
        return Profiled(value, slope, curvature, scale)

    @cached_property
    def _saturated_at_one(self) -> float:
        if self.likelihood.known_scale is None and not self.likelihood.scale_has_closed_form:
            return math.nan
        if self.at_one is not None:
            return self.at_one
        return self._saturated((self.likelihood.known_scale or 1.0,))[0]

    @cached_property
    def _tally(self) -> Tally | None:
        tally = self.likelihood.saturated_tally
        if tally(*np.empty((2, 0))) is None:
            return None
        return total(self.frames, lambda frame: tally(y_of(frame), weights_of(frame)))

    def _saturated(self, scales: tuple[float, ...]) -> tuple[float, ...]:
        if self._tally is not None:
            return tuple(map(self._tally.at, scales))
        return saturated_at(self.likelihood, self.frames, scales)

    def _search(self, deviance: float, guess: float) -> tuple[float, float, float]:
        """Newton's method on the log scale. Gives the saturated value and its curvature too."""
        log_scale = math.log(guess)
        if self._log_scale is not None and abs(self._log_scale - log_scale) < 0.5:
            log_scale = self._log_scale
        lowest, step = math.inf, 0.0
        for _ in range(50):
            value, slope, bend = self._near(log_scale)
            fit_term = deviance * math.exp(-log_scale) / 2
            height = fit_term - value - self.gamma * self.n_integrated / 2 * log_scale
            if height > lowest and abs(step) > _DIFFERENCE:
                step /= 2  # it overshot: a Tweedie likelihood near a power of 1 has many peaks
                log_scale -= step
                continue
            lowest = height
            gradient = -fit_term - slope - self.gamma * self.n_integrated / 2
            step = max(min(-gradient / max(fit_term - bend, fit_term / 4), 2.0), -2.0)
            if abs(step) < 1e-9:
                break
            log_scale += step
        self._log_scale = log_scale
        return math.exp(log_scale), value, min(bend, 0.75 * fit_term)

    def _near(self, log_scale: float) -> tuple[float, float, float]:
        """The saturated log likelihood and two derivatives, from a parabola that is reused."""
        reach = 2 * _DIFFERENCE
        if self.likelihood.has_extra:  # the values of different parabolas are then compared
            reach = min(reach, (_CUBIC_ERROR / self.n_rows) ** (1 / 3))
        if self._parabola is None or abs(log_scale - self._parabola[0]) > reach:
            scales = tuple(math.exp(log_scale + step * _DIFFERENCE) for step in (-1, 0, 1))
            left, middle, right = self._saturated(scales)
            slope, bend = (
                (right - left) / (2 * _DIFFERENCE),
                (right - 2 * middle + left) / _DIFFERENCE**2,
            )
            self._parabola = (log_scale, middle, slope, bend)
        centre, value, slope, bend = self._parabola
        shift = log_scale - centre
        return value + shift * (slope + shift * bend / 2), slope + shift * bend, bend


def saturated_at(
    likelihood: Likelihood, frames: Source[Table], scales: tuple[float, ...]
) -> tuple[float, ...]:
    """The saturated log likelihood at each scale, in one pass."""

    def summarise(frame: Table) -> tuple[float, ...]:
        y, weights = y_of(frame), weights_of(frame)
        return tuple(
            likelihood.saturated_log_likelihood(y, weights, scale) if len(y) else 0.0
            for scale in scales
        )

    return total(frames, summarise)
