"""``bs="cc"`` and ``"cp"``: the cyclic cubic spline and P-spline (Wood 2017, section 5.3)."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.knots import spread_through
from splinefit.bases.options import (
    basis_size,
    distinct_knots,
    interval,
    is_number,
    require_curve,
    require_matching_size,
    require_second_derivative,
    size_for_values,
)
from splinefit.bases.p_spline import degree_and_order, size_of
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import b_splines, by_values_at, combined, hat_products
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, note, warn

_MGCV_LEAST = 4
# Lengths of the cycles of the clock, the calendar and the circle, in their usual units.
_CYCLES = (1, 4, 2 * np.pi, 7, 12, 24, 28, 30, 31, 48, 52, 53, 60, 96, 168, 360, 365, 366, 1440)


def cyclic(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    period: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """A periodic cubic spline whose k - 1 coefficients are its values at the knots.

    The last of the k knots is the first, one period on. `knots` is all of them, or the two ends.
    """
    require_curve(x)
    require_second_derivative(m, "cc")
    default = default_k or 10
    _require_one_period(period, knots)
    if period is not None:
        points = _knots_over_period(x, period, k, default)
    elif knots is not None:
        points = _given_knots(x, knots, k, default)
    else:
        points = spread_through(x.values, _size(x, k, default))
        _report_joined_ends(x)
    return by_values_at(_periodic_splines(points), points[:-1])


def cyclic_p_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    period: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """k periodic B-splines on k + 1 knots, whose differences wrap around. `m` is a P-spline's."""
    require_curve(x)
    _require_one_period(period, knots)
    degree, order = degree_and_order(m)
    least = max(degree, order, 2) + 1
    if period is not None:
        points = np.array(_cycle(x, period)[:2])
    elif knots is not None:
        points = distinct_knots(knots, least=2)
        if len(points) == 2:
            _require_within_cycle(x, points)
    else:
        points = np.array([x.low, x.high])
        _report_joined_ends(x)
    if len(points) == 2:
        points = np.linspace(points[0], points[1], size_of(x, k, default_k or 10, least) + 1)
    size = len(distinct_knots(points, least + 1)) - 1
    require_matching_size(k, size, size + 1)
    differences = np.linalg.matrix_power(np.roll(np.eye(size), 1, axis=1) - np.eye(size), order)
    # On a circle the differences sum to zero, so one of them is redundant.
    root = np.asarray(np.linalg.qr(differences, mode="r"))[: size - (order > 0)]
    return replace(periodic_b_splines(points, degree, "cyclic P-spline"), penalty_root=root)


def _require_one_period(period: object, knots: object) -> None:
    if period is not None and knots is not None:
        raise SplinefitError("give period or knots, not both: the outer knots set the period.")


def _size(x: Distribution, k: object, default: int) -> int:
    return size_for_values(x, k, default=default, least=3, raise_to=_MGCV_LEAST)


def _cycle(x: Distribution, period: object) -> tuple[float, float, int]:
    """Its start and end, and the number of distinct places in it that the values have."""
    if isinstance(period, tuple | list):
        start, end = interval("period", period)
    elif is_number(period) and period > 0:
        start, end = 0.0, float(period)
    else:
        raise SplinefitError(
            f"period must be a positive length, such as 24, or a start and an end, not {period!r}."
        )
    phases = len(np.unique(np.mod(x.values - start, end - start)))
    if phases == 1:
        raise SplinefitError("all values fall at the same point of the cycle. Check the period.")
    return start, end, phases


def _knots_over_period(x: Distribution, period: object, k: object, default: int) -> Floats:
    start, end, phases = _cycle(x, period)
    limited_by = f"{phases:,} distinct values within the period"
    size = basis_size(
        k, default=default, least=3, most=phases + 1, limited_by=limited_by, raise_to=_MGCV_LEAST
    )
    return np.linspace(start, end, size)


def _given_knots(x: Distribution, knots: object, k: object, default: int) -> Floats:
    given = distinct_knots(knots, least=2)
    if len(given) > 2:
        require_matching_size(k, len(given), len(given))
        return given
    _require_within_cycle(x, given)
    with_ends = Distribution.of(np.append(x.values, given))
    return spread_through(with_ends.values, _size(with_ends, k, default))


def _require_within_cycle(x: Distribution, ends: Floats) -> None:
    if x.low < ends[0] or x.high > ends[1]:
        raise SplinefitError(
            f"two knots are the ends of the cycle, but the values run past them, from "
            f"{x.low:.10g} to {x.high:.10g}. Use period= for values that wrap."
        )


def _report_joined_ends(x: Distribution) -> None:
    """Hours 0 to 23 stop one step short of their cycle, so joining their ends is a mistake."""
    length = x.high - x.low + np.diff(x.values).min()
    joined = f"{x.high:.10g} is being joined to {x.low:.10g}, as the same point of the cycle."
    if (np.abs(length / np.array(_CYCLES) - 1) < 1e-9).any():
        warn(f"{joined} If they are one step apart, give period={length:.10g}.")
    else:
        note(f"{joined} Give period= to set the cycle's length.")


def periodic_b_splines(knots: Floats, degree: int, description: str) -> PiecewiseBasis:
    """B-splines on the repeated knots, with those a whole period apart added together."""
    size = len(knots) - 1
    turns, position = np.divmod(np.arange(-degree, size + degree + 1), size)
    sequence = knots[position] + turns * (knots[-1] - knots[0])
    sequence[size + degree] = knots[-1]  # exactly, whatever the rounding of the period
    folding = np.eye(size)[np.arange(size + degree) % size]
    basis = combined(b_splines(sequence, degree, description), folding)
    return replace(basis, period=(float(knots[0]), float(knots[-1])))


def _periodic_splines(knots: Floats) -> PiecewiseBasis:
    """Cubic, and penalized by the integral of f''^2."""
    basis, size = periodic_b_splines(knots, 3, "cyclic cubic"), len(knots) - 1
    joining = np.eye(size)[np.arange(size + 1) % size]
    root = np.linalg.cholesky(joining.T @ hat_products(knots) @ joining).T
    # On a circle f'' integrates to zero, so one of these rows is redundant.
    rows = root @ basis.evaluate(knots[:-1], derivative=2)
    return replace(basis, penalty_root=np.asarray(np.linalg.qr(rows, mode="r"))[:-1])
