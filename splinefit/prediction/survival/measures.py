"""What is told of a survival curve, with its interval; and the comparison of two."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.inference.estimates import Estimates, scaled
from splinefit.inference.intervals import Columns, interval, row_weights, transformed, with_tests
from splinefit.records import value_record

MEASURES = {
    "survival": "survival",
    "risk": "risk",
    "cumulative_hazard": "cumulative hazard",
    "rmst": "restricted mean survival time",
}
"""With their names in a plot."""


@value_record
class SurvivalMeasure:
    """One of the `MEASURES`: as it is, or as a "difference" or a "ratio" of two."""

    name: str
    comparison: str = ""

    def of(self, found: Estimates) -> Estimates:
        """From `Curves`. For a comparison, their second half is the reference of the first."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.name == "cumulative_hazard":
                found = _logarithm(found)
                found = replace(found, values=0.0 - found.values)
            if self.comparison == "ratio":
                found = _logarithm(found)
        if not self.comparison:
            return found
        pairs = np.arange(len(found.values)).reshape(2, -1)
        # Equal rows would leave an error of rounding, and a p-value of noise.
        differs = ~np.isclose(found.values[pairs[0]], found.values[pairs[1]], rtol=1e-13, atol=0)
        return found.combined(row_weights(pairs, np.outer([1.0, -1.0], differs), pairs.size))

    def columns(
        self, values: Floats, errors: Floats, times: Floats, multiplier: float, df: float | None
    ) -> Columns:
        plain = interval(values, errors, multiplier)
        if self.comparison == "difference":
            return with_tests(plain, df)
        with np.errstate(all="ignore"):
            if self.comparison == "ratio":
                return transformed(with_tests(plain, df), np.exp, np.exp(values))
            # On the scale of log H, where it cannot leave the range.
            H, slope, back = self._hazard(values, times)
            spread = np.exp(multiplier * errors / (slope * H))
            ends = np.where(
                (errors > 0) & (H > 0) & (slope > 0), [back(H / spread), back(H * spread)], values
            )
        return plain | {"conf_low": ends.min(axis=0), "conf_high": ends.max(axis=0)}

    def _hazard(
        self, values: Floats, times: Floats
    ) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """The H that gives these values, the size of their slope in it, and the way back."""
        if self.name == "cumulative_hazard":
            return values, np.ones(len(values)), lambda H: H
        if self.name == "risk":
            return -np.log1p(-values), 1 - values, lambda H: -np.expm1(-H)
        most = times if self.name == "rmst" else 1.0
        return -np.log(values / most), values, lambda H: most * np.exp(-H)


def _logarithm(found: Estimates) -> Estimates:
    values = np.where(found.values > 0, found.values, np.nan)
    return replace(scaled(found, 1 / values), values=np.log(values))


def values_and_errors(pieces: Iterable[Estimates]) -> Floats:
    return np.hstack([np.empty((2, 0)), *([own.values, own.std_errors()] for own in pieces)])
