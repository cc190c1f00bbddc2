"""Series for the sum of a Poisson number of gamma variables, which is the Tweedie distribution.

`rate` is the Poisson mean and `shape` the shape of one gamma variable. The sums run over the
number j of variables (Dunn and Smyth 2005), with a number of terms that is bounded at any rate.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from splinefit.arrays import Floats
from splinefit.likelihoods.numerics import stirling_remainder

_TERMS_AT_ONCE = 32_768
# Past this rate the sum is normal, to within the rounding of the series.
_NORMAL_RATE = 1e10
_NEGLIGIBLE = 1e-16

# The series has no singularity within pi / (1 + shape) of the real line of log rate, so on pieces
# of width _PIECE_WIDTH / (1 + shape) a polynomial through these nodes is right to about 1e-13.
_PIECE_WIDTH = 0.25
_PIECES_AT_ONCE = 8
_NODES = chebyshev.chebpts1(8)
_TO_POWERS = np.linalg.inv(polynomial.polyvander(_NODES, len(_NODES) - 1))
"""From a polynomial's values at the nodes to its coefficients."""


def log_density_at_mean(log_rate: Floats, shape: float) -> Floats:
    """The log density at 1 of the sum whose mean is 1, for a vector of log rates.

    The series is summed at each rate, or tabulated if that takes fewer sums.
    """
    width = _PIECE_WIDTH / (1 + shape)
    position = log_rate / width
    piece = np.floor(position)
    n_pieces = np.ptp(piece) + 1 if len(piece) else 0
    if not n_pieces * len(_NODES) < len(log_rate):
        return _series(log_rate, shape)
    first, last = _PIECES_AT_ONCE * (np.array([piece.min(), piece.max()]) // _PIECES_AT_ONCE)
    coefficients = _polynomials(float(shape), int(first), int(last) + _PIECES_AT_ONCE)
    index, offset = (piece - first).astype(np.intp), 2 * (position - piece) - 1
    values = np.zeros_like(log_rate)
    for coefficient in coefficients[::-1]:  # Horner's rule, never holding a row of them per rate
        values *= offset
        values += coefficient[index]
    return values


@lru_cache(maxsize=16)
def _polynomials(shape: float, first: int, end: int) -> Floats:
    """A column of coefficients for each piece. A fit with a formula for phi asks for them often."""
    nodes = _PIECE_WIDTH / (1 + shape) * (np.arange(first, end) + (_NODES[:, None] + 1) / 2)
    return _TO_POWERS @ _series(nodes.ravel(), shape).reshape(nodes.shape)


def quadrature(log_rate: Floats, shape: float) -> tuple[Floats, Floats]:
    """Nodes and weights that give the sum of `log_density_at_mean` over these log rates.

    They still do if one number is added to all, as a change of the scale does. The nodes lie on a
    fixed grid, so those of many chunks of rows merge.
    """
    width = _PIECE_WIDTH / (1 + shape)
    position = log_rate / width
    piece = np.floor(position)
    if not len(piece) or not np.ptp(piece) < len(piece):
        return log_rate, np.ones_like(log_rate)
    first = piece.min()
    index, offset = (piece - first).astype(np.intp), 2 * (position - piece) - 1
    moments, power = [np.bincount(index).astype(float)], np.ones_like(offset)
    for _ in _NODES[1:]:
        power *= offset
        moments.append(np.bincount(index, power))
    occupied = np.flatnonzero(moments[0])
    nodes = width * (first + occupied + (_NODES[:, None] + 1) / 2)
    if nodes.size > len(log_rate):
        return log_rate, np.ones_like(log_rate)
    return nodes.ravel(), (_TO_POWERS.T @ np.array(moments)[:, occupied]).ravel()


def _series(log_rate: Floats, shape: float) -> Floats:
    held = np.minimum(log_rate, np.log(_NORMAL_RATE))
    values = (log_rate - held) / 2
    rates = np.exp(held)
    firsts, strides, n_terms = _terms_that_count(rates, shape)
    at_once = _TERMS_AT_ONCE // n_terms
    for start in range(0, len(held), at_once):
        block = slice(start, start + at_once)
        rate, stride = rates[block, None], strides[block, None]
        j = firsts[block, None] + stride * np.arange(n_terms)
        distinct, where = np.unique(j, return_inverse=True)
        at_peak = (
            np.log(distinct * shape)
            - stirling_remainder(distinct)
            - stirling_remainder(distinct * shape)
        )
        log_terms = at_peak[where] - (1 + shape) * _half_deviance(j, rate)
        peak = log_terms.max(axis=1)
        values[block] += peak + np.log(np.exp(log_terms - peak[:, None]).sum(axis=1) * stride[:, 0])
    return values


def _terms_that_count(rate: Floats, shape: float) -> tuple[Floats, Floats, int]:
    """For each rate the first j and the stride, and a number of terms that is enough for all.

    The log of a term falls from its peak by (1 + shape) times the Poisson half deviance, whose
    lower bounds are those of Bernstein's inequality. Near a power of 1 only a few terms are left.
    """
    fall = -np.log(_NEGLIGIBLE) / (1 + shape)
    below = np.sqrt(2 * fall * rate)
    above = fall / 3 + np.hypot(fall / 3, below)
    first, stride = np.maximum(np.floor(rate - below) - 1, 1), _stride(rate, shape)
    return first, stride, int(np.fmax.reduce((rate + above - first) / stride, initial=0)) + 3


def cdf(ratio: Floats, rate: Floats, shape: float) -> Floats:
    """The chance that the sum is at most `ratio` times its mean, for vectors with ratio >= 0."""
    stride = _stride(rate, shape)
    reach = 9 * np.sqrt(rate)
    first = np.maximum(np.floor(rate - reach), 1)
    n_terms = (rate + reach + 20 - first) / stride
    total = np.exp(-rate)
    term = 0
    rows = np.flatnonzero((ratio > 0) & np.isfinite(n_terms))
    while len(rows := rows[n_terms[rows] > term]):
        j = first[rows] + term * stride[rows]
        chance = np.exp(-stirling_remainder(j) - _half_deviance(j, rate[rows]))
        below = special.gammainc(j * shape, ratio[rows] * rate[rows] * shape)
        added = stride[rows] * chance * below
        total[rows] += added
        # `below` falls with j and bounds all the later terms. Past the rate the chances fall too.
        rest = np.where(j > rate[rows], added, below)
        rows = rows[rest > _NEGLIGIBLE * total[rows]]
        term += 1
    return np.where(np.isnan(ratio), np.nan, np.minimum(total, 1.0))


def _stride(rate: Floats, shape: float) -> Floats:
    """A step in j of a third of the terms' spread, at which the trapezoid rule is still exact."""
    return np.maximum(np.floor(np.sqrt(rate / (1 + shape)) / 3), 1)


def _half_deviance(j: Floats, rate: Floats) -> Floats:
    gap = j - rate
    return j * np.log1p(gap / rate) - gap
