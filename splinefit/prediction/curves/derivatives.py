"""Derivatives of a reference grid in one column, with their joint distribution.

Differences in the user's own column pass through any transformation and any product of terms. No
one step suits a skewed variable or a logarithm near zero, so each point tries a ladder of steps and
keeps the one that changes least on the next rung.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import row_weights
from splinefit.prediction.reference_grid import Axis, ReferenceGrid
from splinefit.records import record

_WIDTH = 5
_LADDER = np.exp(-np.arange(4.5, 29, 2))
"""Steps, as shares of the range. They are irrational, so that no two skip whole cycles."""
_ROUNDING = 100 * np.finfo(float).eps
_SETTLED, _UNSETTLED = 1e-7, 0.02
"""Relative errors at which the search stops, and past which there is taken to be no derivative."""


def require_curve(reference_grid: ReferenceGrid, axis: Axis, points: Table, what: str) -> None:
    """Refuse a column along which the model moves only in steps."""
    uses = [variable for variable in reference_grid.variables if axis.name in variable.columns]
    if not axis.is_factor:
        first_group = points.take(np.zeros(1000, dtype=np.intp))
        frame = reference_grid.frame(
            first_group.with_columns({axis.name: axis.marginal.grid(1000)})
        )
        numbers = [v.values(frame) for v in uses if v.role == "number"]
        if any(_moves_smoothly(values[~np.isnan(values)]) for values in numbers):
            return
    kind = "a factor" if axis.is_factor else "in the model only as a step function"
    raise SplinefitError(
        f"{axis.name} is {kind}, so it has no {what}. Compare its values with "
        f"contrast({axis.name!r})."
    )


def _moves_smoothly(values: Floats) -> bool:
    """Whether it changes at three steps running, or else is constant, as a product with 0 is."""
    moves = np.diff(values) != 0
    return bool((moves[2:] & moves[1:-1] & moves[:-2]).any() or not moves.any())


@record
class Derivative:
    reference_grid: ReferenceGrid
    axis: Axis
    order: int

    def is_estimable(self, points: Table) -> Booleans:
        """By the longest step, in which rounding counts least."""
        step = _LADDER[0] * np.ptp(stored(self.axis.marginal.values))
        return self.reference_grid.is_estimable(*self._stencil(points, step, 1.0))

    def estimates(self, points: Table) -> Estimates:
        """NaN where the curve jumps or is vertical, or is not estimable."""
        trial = replace(self, reference_grid=self.reference_grid.trial)
        steps, factors = trial._steps(points)
        factors = np.where(self.is_estimable(points), factors, np.nan)
        return self._differenced(points, steps, factors)[0]

    def _steps(self, points: Table) -> tuple[Floats, Floats]:
        """The best at each point, and a factor: 0 if the curve is flat, and NaN if none serves."""
        x, span = stored(points[self.axis.name]), np.ptp(stored(self.axis.marginal.values))
        # Steps are rounded to what x can be moved by, however far it is from zero.
        far = np.abs(x)
        ladder = np.maximum((far + span * _LADDER[:, None]) - far, np.spacing(far))
        previous, height = self._differenced(points, ladder[0])
        # The derivative may be zero, so errors are set against the largest size that it suggests.
        unit = height / span**self.order + np.finfo(float).tiny
        chosen, least, is_zero = ladder[0].copy(), np.full(len(x), np.inf), np.zeros(len(x), bool)
        for coarse, fine in pairwise(ladder):
            current, near = self._differenced(points, fine)
            height = np.where(np.isnan(height), near, height)  # a long step may leave the domain
            size = _size(previous.values, previous.root)
            rounding = _ROUNDING * height / coarse**self.order
            error = _size(current.values - previous.values, current.root - previous.root) + rounding
            unit = np.fmax(unit, size)
            relative = np.where(fine < coarse, error / unit, np.inf)
            better = relative < least
            chosen[better], least[better] = coarse[better], relative[better]
            is_zero[better] = (size <= error)[better]
            # A worse rung is no reason to stop, since it may be the first to see a short cycle.
            is_lost_in_rounding = (least <= _UNSETTLED) & (rounding >= least * unit)
            if ((least <= _SETTLED) | is_lost_in_rounding).all():
                break
            previous = current
        return chosen, np.where(least <= _UNSETTLED, ~is_zero, np.nan)

    def _differenced(
        self, points: Table, steps: Floats, factors: Floats | float = 1.0
    ) -> tuple[Estimates, Floats]:
        """The differences, and the curve's own size."""
        rows, weights = self._stencil(points, steps, factors)
        curve = self.reference_grid.as_fitted(rows)
        height = _size(curve.values, curve.root).reshape(_WIDTH, -1).max(axis=0)
        return curve.combined(weights), height

    def _stencil(
        self, points: Table, steps: Floats, factors: Floats | float
    ) -> tuple[Table, sparse.csr_array]:
        """The rows and weights of five-point differences, which look inwards at the ends."""
        x, known = stored(points[self.axis.name]), stored(self.axis.marginal.values)
        first = np.where(x - 2 * steps < known[0], 0, np.where(x + 2 * steps > known[-1], -4, -2))
        offsets = first + np.arange(_WIDTH)[:, None]
        repeated = points.take(np.tile(np.arange(len(x)), _WIDTH))
        moved = self.axis.marginal.like((x + offsets * steps).ravel())
        weights = _stencils(self.order)[-first // 2].T * factors / steps**self.order
        rows = np.arange(offsets.size).reshape(offsets.shape)
        return repeated.with_columns({self.axis.name: moved}), row_weights(rows, weights, rows.size)


def _stencils(order: int) -> Floats:
    """Forward, central and backward weights that are exact for a quartic."""
    offsets = np.arange(_WIDTH) - np.array([0, 2, 4])[:, None]
    powers = offsets[:, None, :] ** np.arange(_WIDTH)[:, None]
    return np.round(12 * order * np.linalg.inv(powers)[:, :, order]) / 12


def _size(values: Floats, root: Floats) -> Floats:
    return np.hypot(values, np.linalg.norm(root, axis=1))
