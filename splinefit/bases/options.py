"""Checks of the options that bases take from a formula, and of the data that they are given."""

from itertools import zip_longest
from typing import TypeGuard

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import chunk_rows
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, counted, note, warn

MOST_FUNCTIONS = 2000
ROUNDING = 1e-14
"""Values that are closer than this fraction of their range count as one."""


def is_number(value: object) -> TypeGuard[float]:
    """Whether `value` is a finite number. True and False are not."""
    if isinstance(value, np.number):
        value = value.item()
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def whole_number(option: str, value: object, least: int, most: int = MOST_FUNCTIONS) -> int:
    if is_number(value) and value % 1 == 0 and least <= value <= most:
        return int(value)
    raise SplinefitError(
        f"{option} must be a whole number from {least} to the limit of {most:,}, not {value!r}."
    )


def flag(option: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise SplinefitError(f"{option} must be True or False, not {value!r}.")
    return bool(value)


def several(
    option: str, value: object, defaults: tuple[object, ...], *, example: str
) -> tuple[object, ...]:
    """An option's numbers in order, with the `defaults` for those that are left out or NA."""
    given = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(given) > len(defaults):
        raise SplinefitError(
            f"{option} takes up to {len(defaults)} numbers here, as in {option}={example}, not "
            f"{len(given)}."
        )
    pairs = zip_longest(given, defaults)
    return tuple(default if own is None or own != own else own for own, default in pairs)


def sorted_numbers(option: str, value: object) -> Floats:
    """One number or several, as a sorted vector."""
    items = list(value) if isinstance(value, tuple | list | np.ndarray) else [value]
    if len(items) > MOST_FUNCTIONS:
        raise SplinefitError(
            f"{option} has {len(items):,} values, past the limit of {MOST_FUNCTIONS:,}."
        )
    for item in items:
        if not is_number(item):
            raise SplinefitError(f"{option} must hold finite numbers, not {item!r}.")
    return np.sort(np.array(items, dtype=float))


def distinct_knots(value: object, least: int) -> Floats:
    knots = sorted_numbers("knots", () if value is None else value)
    repeated = knots[1:][np.diff(knots) <= ROUNDING * (knots[-1:] - knots[:1])]
    if len(repeated):
        raise SplinefitError(f"knots has {repeated[0]:.10g} more than once. Give each knot once.")
    if len(knots) < least:
        raise SplinefitError(f"knots needs at least {counted(least, 'value')}, not {len(knots)}.")
    return knots


def interval(option: str, value: object) -> tuple[float, float]:
    ends = sorted_numbers(option, value)
    if len(ends) != 2 or ends[0] == ends[1]:
        raise SplinefitError(f"{option} must be two different numbers, not {value!r}.")
    return float(ends[0]), float(ends[1])


def require_variation(x: Distribution) -> None:
    if x.n_distinct == 0:
        raise SplinefitError("the variable has no values that are not missing. Remove the term.")
    if x.n_distinct == 1:
        raise SplinefitError(f"the variable is constant (always {x.low:.10g}). Remove the term.")


def without_rounding_ties(x: Distribution) -> Distribution:
    """With values such as 0.3 and 0.1 + 0.2 as one, since knots on both would be degenerate."""
    least = ROUNDING * (x.high - x.low)
    is_apart = np.empty(max(len(x.values) - 1, 0), dtype=bool)
    for at in range(0, len(is_apart), rows := chunk_rows(1)):  # so that the gaps stay in the cache
        np.greater(np.diff(x.values[at : at + rows + 1]), least, out=is_apart[at : at + rows])
    if is_apart.all():
        return x
    starts = np.flatnonzero(np.append(True, is_apart))
    return Distribution(np.append(x.values[starts[:-1]], x.high), np.add.reduceat(x.counts, starts))


def require_curve(x: Distribution) -> None:
    """Refuse a variable that has too few values to show a bend."""
    require_variation(x)
    if x.n_distinct == 2:
        raise SplinefitError(
            "the variable has only 2 distinct values, too few for a curve. "
            "Enter it as a linear term."
        )


def require_second_derivative(m: object, basis: str) -> None:
    if m is not None and not (is_number(m) and m == 2):
        raise SplinefitError(
            f'bs="{basis}" always penalizes the second derivative, so m={m!r} cannot be used. '
            'Leave m out, or use bs="tp" or bs="ps".'
        )


def basis_size(
    k: object, *, default: int, least: int, most: int, limited_by: str, raise_to: int = 0
) -> int:
    """The `k` that was asked for, or else the default, lowered to `most` if it must be.

    `limited_by` says what there are too few of, as in "7 distinct values". A `k` below `least`
    is raised to it, or further if mgcv would `raise_to` more.
    """
    if most < least:
        raise SplinefitError(
            f"this basis needs k of at least {least}, but there are only {limited_by}. "
            "Use a lower m or a simpler term."
        )
    if k is None:
        size = max(default, least)
        if size > most:
            note(f"k was lowered from {size} to {most}, as there are only {limited_by}.")
        return min(size, most)
    size = whole_number("k", k, 1)
    if size < least:
        size = max(least, min(raise_to, most))
        warn(f"k={k} is too small for this basis, and was raised to {size}.")
    if size > most:
        raise SplinefitError(
            f"k={size} is too large, as there are only {limited_by}. Use k={most} or less."
        )
    return size


def size_for_values(
    x: Distribution, k: object, *, default: int, least: int, raise_to: int = 0
) -> int:
    """`basis_size`, for a basis that can have one function for each distinct value."""
    limited_by = counted(x.n_distinct, "distinct value")
    return basis_size(
        k, default=default, least=least, most=x.n_distinct, limited_by=limited_by, raise_to=raise_to
    )


def require_matching_size(k: object, implied: int, n_knots: int) -> None:
    """Refuse a `k` that contradicts the knots that were given with it."""
    if k is not None and whole_number("k", k, 1) != implied:
        raise SplinefitError(
            f"k={k!r} does not agree with the {n_knots} knots, which make k={implied}. Leave k out."
        )


def require_finite_powers(x: Distribution, degree: int) -> None:
    """Refuse raw powers whose squares, which a fit sums, would overflow."""
    if degree * np.log10(max(-x.low, x.high)) > 140:
        raise SplinefitError(
            f"the values are too large to raise to the power {degree}. Rescale the variable."
        )


def require_lam(lam: float) -> None:
    """Refuse a lam that is negative or NaN."""
    if not lam >= 0:
        raise SplinefitError(f"lam={lam:g} is out of range. Use 0 (interpolation) or more.")
