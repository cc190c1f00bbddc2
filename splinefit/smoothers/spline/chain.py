"""The smoothing spline as a Markov chain in (value, slope), solved by two filters.

The spline is the posterior mean of a straight line with a flat prior plus an integrated Wiener
process of variance 1 / lam (Wahba 1978; Wecker and Ansley 1983). A *message* holds what the data
on one side of a point say about the value and slope there: the precision [[a, -b], [-b, c]], its
determinant d, the precision times the mean (e0, e1) and d times the mean (m0, m1). The slope is
taken in the direction of travel.

Carrying d along makes every update of the precision a sum of positive terms, and nothing is divided
by a gap. So nearly tied x cost no accuracy at any lam, and the flat prior is exactly the zero
message. Arrays have the points on their first axis. Any further axis holds separate problems.
"""

from typing import Any

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel
from splinefit.records import value_record

MOST_PLAIN_POINTS = 1000
MESSAGE_SIZE = 8


@Kernel
def _sweep(gaps: Floats, weights: Floats, totals: Floats, q: Any, step: int, out: Floats) -> None:
    """From the message in `out` at the first point, fill in the one that reaches each other point.

    As plain Python it also runs on arrays of problems, which share the interpreter's overhead.
    """
    i = 0 if step > 0 else len(gaps)
    a, b, c, d = out[0, i], out[1, i], out[2, i], out[3, i]
    e0, e1, m0, m1 = out[4, i], out[5, i], out[6, i], out[7, i]
    for _ in range(len(gaps)):
        # Take in the observation at this point.
        weight, total = weights[i], totals[i]
        a, d, e0 = a + weight, d + weight * c, e0 + total
        m0, m1 = m0 + total * c, m1 + total * b + weight * e1
        # Cross the gap, over which the process adds the covariance [[q3, q2], [q2, q1]].
        h = gaps[i if step > 0 else i - 1]
        q1 = q * h
        q2, q3 = q1 * (h / 2), q1 * (h * h / 3)
        shrink = 1 / (1 + a * q3 + b * (2 * q2) + c * q1 + d * (q1 * q3 / 4))
        moved_b, m0 = b + h * a, m0 + h * m1
        c = (c + h * (b + moved_b) + d * q3) * shrink
        a, b, d = (a + d * q1) * shrink, (moved_b + d * q2) * shrink, d * shrink
        e1 = (e1 - h * e0 - q2 * m0 + q3 * m1) * shrink
        e0 = (e0 + q1 * m0 - q2 * m1) * shrink
        m0, m1 = m0 * shrink, m1 * shrink
        i += step
        out[0, i], out[1, i], out[2, i], out[3, i] = a, b, c, d
        out[4, i], out[5, i], out[6, i], out[7, i] = e0, e1, m0, m1


def is_large(points: int) -> bool:
    """Whether the chain is long enough to repay compiling. It then takes one problem at a time."""
    return points > MOST_PLAIN_POINTS


def batches(problems: int, points: int) -> list[int | slice]:
    """Indexes that split the problems into as many as one chain can take."""
    if is_large(points) or problems == 1:
        return list(range(problems))
    return [slice(start, start + 128) for start in range(0, problems, 128)]


@value_record
class Chain:
    """The messages that reach each point from its two sides. Neither has the point's own data."""

    left: Floats
    right: Floats
    weights: Floats
    totals: Floats
    lam: float | Floats

    @classmethod
    def solve(cls, gaps: Floats, weights: Floats, totals: Floats, lam: float | Floats) -> "Chain":
        """Run both filters. `totals` is weight times response, and lam is positive or infinite."""
        problems = np.broadcast_shapes(np.shape(lam), totals.shape[1:])
        left, right = np.empty((2, MESSAGE_SIZE, len(weights), *problems))
        left[:, 0] = right[:, -1] = 0
        large = is_large(len(weights))
        sweep = _sweep.chosen(large=large)
        # Python's own floats, which a memoryview gives, are twice as fast as NumPy's.
        view: Any = np.ascontiguousarray if problems or large else memoryview
        q = 1 / lam if problems else 1 / float(lam)
        for step, out in ((1, left), (-1, right)):
            sweep(view(gaps), view(weights), view(totals), q, step, view(out))
        if problems:
            weights, totals = weights[:, None], totals.reshape(len(weights), -1)
        return cls(left, right, weights, totals, lam)

    def left_out(self) -> tuple[Floats, Floats]:
        """The precision and the mean of the value at each point, given only the other points."""
        d = _determinant(self.left, self.right)
        return d / (self.left[2] + self.right[2]), _scaled_value(self.left, self.right) / d

    def values(self) -> Floats:
        """The spline at each point."""
        c = self.left[2] + self.right[2]
        return (_scaled_value(self.left, self.right) + self.totals * c) / self._full_determinant()

    def slopes(self) -> Floats:
        """The spline's first derivative at each point."""
        al, bl, _, _, el0, el1, _, ml1 = self.left
        ar, br, _, _, er0, er1, _, mr1 = self.right
        others = ml1 - mr1 + bl * er0 - al * er1 - br * el0 + ar * el1
        own = self.weights * (el1 - er1) + self.totals * (bl - br)
        return (others + own) / self._full_determinant()

    def derivatives(self) -> Floats:
        """The spline's value, slope and second derivative at each point, stacked."""
        values, slopes = self.values(), self.slopes()
        # lam f'' is the pull of either message on the slope. The weaker one cancels less.
        _, bl, cl, _, _, el1, _, _ = self.left
        _, br, cr, _, _, er1, _, _ = self.right
        pull = np.where(cl < cr, el1 + bl * values - cl * slopes, er1 + br * values + cr * slopes)
        return np.stack([values, slopes, -pull / self.lam])

    def log_determinant(self) -> Floats:
        """log |W + lam K| - log |lam K|+ for the penalty K, less a constant set by x alone."""
        _, _, c, d = self.left[:4, 2:]
        weights = self.weights
        return np.log1p(weights[2:] * c / d).sum(axis=0) + np.log(weights[0] * weights[1])

    def penalized_squares(self) -> Floats:
        """The minimised RSS + lam * integral of f''^2, as a sum of squared forecast errors."""
        _, _, c, d, _, _, m0, _ = self.left[:, 2:]
        weights = self.weights[2:]
        return ((self.totals[2:] / weights - m0 / d) ** 2 / (1 / weights + c / d)).sum(axis=0)

    def variances(self, knots: Floats, at: Floats, derivative: int) -> Floats:
        """The process's posterior variance of the value or the slope at any places."""
        after = np.searchsorted(knots, at)
        left = self._carried(self.left, knots, after - 1, at)
        right = self._carried(self.right, knots, after, at)
        other_precision = left[0] + right[0] if derivative else left[2] + right[2]
        return other_precision / _determinant(left, right)

    def _carried(self, messages: Floats, knots: Floats, sources: Integers, at: Floats) -> Floats:
        """The messages that reach `at` from the knots numbered `sources`, if there are such."""
        points = np.clip(sources, 0, len(knots) - 1)
        out = np.empty((MESSAGE_SIZE, 2, len(points)))
        out[:, 0] = messages[:, points]
        own = self.weights[None, points], self.totals[None, points]
        _sweep.plain(np.abs(at - knots[points])[None], *own, 1 / self.lam, 1, out)
        return np.where(points == sources, out[:, 1], 0)

    def _full_determinant(self) -> Floats:
        return _determinant(self.left, self.right) + self.weights * (self.left[2] + self.right[2])


def _determinant(left: Floats, right: Floats) -> Floats:
    (al, bl, cl, dl), (ar, br, cr, dr) = left[:4], right[:4]
    return dl + dr + al * cr + ar * cl + 2 * bl * br


def _scaled_value(left: Floats, right: Floats) -> Floats:
    """The mean value given two messages, times their joint determinant."""
    _, bl, cl, _, el0, el1, ml0, _ = left
    _, br, cr, _, er0, er1, mr0, _ = right
    return ml0 + mr0 + cl * er0 - bl * er1 + cr * el0 - br * el1
