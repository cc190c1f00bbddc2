"""The inner loops for many points.

Both kinds of moments fill `out[i, a]` with the sum over points j of
values[j] * (1 - |u|^3)^power * (monomial a of u), where u = (point j - at[i]) / radii[i], |u| < 1.
Both kinds of spread are their transposes for power 3: they add to `out[j]` the sum over i and a of
coefficients[i, a] * (1 - |u|^3)^3 * (monomial a of u).
"""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel


@Kernel
def sliding_moments(
    x: Floats, values: Floats, at: Floats, radii: Floats, power: int, out: Floats
) -> None:
    """Moments on a line, in time proportional to the points. `x` and `at` are sorted.

    On each side of its centre the weight is a polynomial, so running sums of powers of x give the
    moments (Seifert, Brockmann, Engel and Gasser 1994). High powers cancel badly about a distant
    origin, so the sums start afresh, about a new origin, after each third of a radius.
    """
    powers = out.shape[1] + 3 * power
    sums, shifted = np.zeros((powers, 2)), np.zeros((powers, 2))
    edges = np.zeros(3, np.int64)  # the first point past the left edge, centre and right edge
    origin, unit, restart = 0.0, 1.0, -np.inf
    for i in range(len(at)):
        if at[i] > restart:
            unit = radii[i]
            origin, restart = at[i] + unit / 6, at[i] + unit / 3
            while edges[0] < len(x) and x[edges[0]] <= at[i] - unit:
                edges[0] += 1
            edges[1] = edges[2] = edges[0]
            for k in range(powers):
                sums[k, 0] = sums[k, 1] = 0.0
        for edge in range(2, -1, -1):
            # A point that passes an edge leaves the side on its right and joins that on its left.
            to_left, to_right = (edge == 1) - (edge == 0), (edge == 2) - (edge == 1)
            while edges[edge] < len(x) and x[edges[edge]] <= at[i] + (edge - 1) * radii[i]:
                term, t = values[edges[edge]], (x[edges[edge]] - origin) / unit
                for k in range(powers):
                    sums[k, 0] += to_left * term
                    sums[k, 1] += to_right * term
                    term *= t
                edges[edge] += 1
        shift, ratio, scaling = (at[i] - origin) / unit, unit / radii[i], 1.0
        for k in range(powers):
            shifted[k, 0], shifted[k, 1] = sums[k, 0], sums[k, 1]
        for done in range(powers):  # the binomial theorem, one factor (t - shift) at a time
            for k in range(powers - 1, done, -1):
                shifted[k, 0] -= shift * shifted[k - 1, 0]
                shifted[k, 1] -= shift * shifted[k - 1, 1]
            shifted[done, 0] *= scaling
            shifted[done, 1] *= scaling
            scaling *= ratio
        for done in range(1, power + 1):  # and one factor (1 - |u|^3) at a time
            for k in range(powers - 3 * done):
                shifted[k, 0] += shifted[k + 3, 0]
                shifted[k, 1] -= shifted[k + 3, 1]
        for k in range(out.shape[1]):
            out[i, k] = shifted[k, 0] + shifted[k, 1]


@Kernel
def scattered_moments(
    columns: Floats,
    values: Floats,
    at: Floats,
    radii: Floats,
    power: int,
    recipe: Integers,
    out: Floats,
) -> None:
    """Moments in any dimension, added to `out`. `columns` has a row for each predictor."""
    block = 256
    u, terms = np.zeros((len(columns), block)), np.zeros((out.shape[1], block))
    for start in range(0, len(values), block):
        size = min(block, len(values) - start)
        block_values, weights = values[start:], terms[0]
        for i in range(len(at)):
            for j in range(size):
                weights[j] = 0.0
            for axis in range(len(columns)):
                x, offsets = columns[axis, start:], u[axis]
                centre, inverse = at[i, axis], 1 / radii[i]
                for j in range(size):
                    offset = (x[j] - centre) * inverse
                    offsets[j] = offset
                    weights[j] += offset * offset
            total, inside = 0.0, 0.0
            for j in range(size):
                base = max(1 - weights[j] * np.sqrt(weights[j]), 0.0)
                tricube = base * base * base
                weight = block_values[j] * (tricube if power == 3 else tricube * tricube)
                weights[j] = weight
                total += weight
                inside += base
            if inside == 0:
                continue
            out[i, 0] += total
            for step in range(len(recipe)):
                earlier, offsets, made = terms[recipe[step, 0]], u[recipe[step, 1]], terms[step + 1]
                total = 0.0
                for j in range(size):
                    product = earlier[j] * offsets[j]
                    made[j] = product
                    total += product
                out[i, step + 1] += total


@Kernel
def sliding_spread(x: Floats, coefficients: Floats, at: Floats, radii: Floats, out: Floats) -> None:
    """The steps of `sliding_moments`, transposed and in reverse order."""
    terms = coefficients.shape[1]
    powers = terms + 9
    changes = np.zeros((len(x) + 1, powers))  # of the total polynomial, from each point onwards
    sides, total = np.zeros((powers, 2)), np.zeros(powers)
    i = first = 0
    while i < len(at):
        unit = radii[i]
        origin, restart = at[i] + unit / 6, at[i] + unit / 3
        while first < len(x) and x[first] <= at[i] - unit:
            first += 1
        left = centre = right = first
        while i < len(at) and at[i] <= restart:
            while left < len(x) and x[left] <= at[i] - radii[i]:
                left += 1
            while centre < len(x) and x[centre] <= at[i]:
                centre += 1
            while right < len(x) and x[right] <= at[i] + radii[i]:
                right += 1
            for k in range(powers):
                sides[k, 0] = sides[k, 1] = coefficients[i, k] if k < terms else 0.0
            for _ in range(3):
                for k in range(powers - 1, 2, -1):
                    sides[k, 0] += sides[k - 3, 0]
                    sides[k, 1] -= sides[k - 3, 1]
            shift, ratio, scaling = (at[i] - origin) / unit, unit / radii[i], 1.0
            for k in range(powers):
                sides[k, 0] *= scaling
                sides[k, 1] *= scaling
                scaling *= ratio
            for done in range(powers):
                for k in range(powers - 1, done, -1):
                    sides[k - 1, 0] -= shift * sides[k, 0]
                    sides[k - 1, 1] -= shift * sides[k, 1]
                changes[left, done] += sides[done, 0]
                changes[centre, done] += sides[done, 1] - sides[done, 0]
                changes[right, done] -= sides[done, 1]
            i += 1
        for j in range(first, right):
            value, t = 0.0, (x[j] - origin) / unit
            for k in range(powers - 1, -1, -1):
                total[k] += changes[j, k]
                changes[j, k] = 0.0
                value = value * t + total[k]
            out[j] += value
        for k in range(powers):
            total[k] = changes[right, k] = 0.0


@Kernel
def scattered_spread(
    columns: Floats, coefficients: Floats, at: Floats, radii: Floats, recipe: Integers, out: Floats
) -> None:
    """The transpose of `scattered_moments`."""
    block = 256
    u, terms = np.zeros((len(columns), block)), np.zeros((coefficients.shape[1], block))
    for start in range(0, len(out), block):
        size = min(block, len(out) - start)
        block_out, weights = out[start:], terms[0]
        for i in range(len(at)):
            for j in range(size):
                weights[j] = 0.0
            for axis in range(len(columns)):
                x, offsets = columns[axis, start:], u[axis]
                centre, inverse = at[i, axis], 1 / radii[i]
                for j in range(size):
                    offset = (x[j] - centre) * inverse
                    offsets[j] = offset
                    weights[j] += offset * offset
            coefficient = coefficients[i, 0]
            for j in range(size):
                base = max(1 - weights[j] * np.sqrt(weights[j]), 0.0)
                weights[j] = base * base * base
                block_out[j] += coefficient * base * base * base
            for step in range(len(recipe)):
                earlier, offsets, made = terms[recipe[step, 0]], u[recipe[step, 1]], terms[step + 1]
                coefficient = coefficients[i, step + 1]
                for j in range(size):
                    product = earlier[j] * offsets[j]
                    made[j] = product
                    block_out[j] += coefficient * product


@Kernel
def cubed_distance_sums(columns: Floats, coefficients: Floats, at: Floats, out: Floats) -> None:
    """Fill `out[i]` with the sum over j of coefficients[j] * |at[i] - point j|^3."""
    squared = np.zeros(len(coefficients))
    for i in range(len(at)):
        for axis in range(len(columns)):
            x, centre = columns[axis], at[i, axis]
            for j in range(len(squared)):
                squared[j] += (x[j] - centre) * (x[j] - centre)
        total = 0.0
        for j in range(len(squared)):
            total += coefficients[j] * squared[j] * np.sqrt(squared[j])
            squared[j] = 0.0
        out[i] = total
