"""Monomials in several variables, and the normal equations of many small polynomial fits."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers

_ALIASED = 1e-12  # the share of a column's sum of squares below which it adds only rounding


@cache
def _terms(variables: int, degree: int) -> list[tuple[int, ...]]:
    """The variables that each monomial multiplies, lowest degree first."""
    return [
        term
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(variables), order)
    ]


@cache
def recipe(variables: int, degree: int) -> Integers:
    """For each monomial after the constant, the earlier monomial and the variable that make it."""
    terms = _terms(variables, degree)
    return np.array([(terms.index(t[:-1]), t[-1]) for t in terms[1:]], np.intp).reshape(-1, 2)


@cache
def products(variables: int, degree: int) -> Integers:
    """Where the product of two monomials stands among those of twice the degree."""
    terms, doubled = _terms(variables, degree), _terms(variables, 2 * degree)
    return np.array([[doubled.index(tuple(sorted(a + b))) for b in terms] for a in terms])


def monomials(x: Floats, degree: int) -> Floats:
    """Turn the variables along the second axis of `x` into their monomials."""
    steps = recipe(x.shape[1], degree)
    result = np.empty((len(x), len(steps) + 1, *x.shape[2:]))
    result[:, 0] = 1
    for term, (earlier, variable) in enumerate(steps, start=1):
        np.multiply(result[:, earlier], x[:, variable], out=result[:, term])
    return result


def inverse_factors(grams: Floats) -> tuple[Floats, Booleans]:
    """For each Gram matrix, F such that F'F inverts it, and whether columns were left out.

    This is Gram-Schmidt in the monomials' order, so a neighbourhood that cannot support the whole
    polynomial keeps its lowest terms: two distinct x give the line through them.
    """
    by_entry = np.ascontiguousarray(grams.transpose(1, 2, 0))
    factors = np.zeros_like(by_entry)
    deficient = np.zeros(len(grams), bool)
    for term, row in enumerate(by_entry):
        earlier = factors[:term, :term]
        overlap = np.einsum("ijk,jk->ik", earlier, row[:term])
        left = row[term] - np.einsum("ik,ik->k", overlap, overlap)
        kept = (left > _ALIASED * row[term]) & (row[term] > 0)
        factors[term, :term] = -np.einsum("ik,ijk->jk", overlap, earlier)
        factors[term, term] = 1
        factors[term] /= np.sqrt(np.where(kept, left, np.inf))
        deficient |= ~kept
    return factors.transpose(2, 0, 1), deficient


def solve(factors: Floats, right: Floats) -> Floats:
    """Solve each system from its `inverse_factors`."""
    return np.einsum("kij,ki->kj", factors, np.einsum("kij,kj->ki", factors, right))
