"""The margins of a tensor product, and the penalties of ``t2``."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import flag, whole_number
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, counted
from splinefit.terms.areas import Areas
from splinefit.terms.constraints import diagonalise
from splinefit.terms.parts import Curve, product_matrix
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable


def margins_of(
    variables: tuple[Variable, ...], options: Mapping[str, Any]
) -> list[tuple[Variable, ...]]:
    """The variables of each margin: one, or as many as ``d=`` says."""
    given = options.get("d", (1,) * len(variables))
    counts = [whole_number("d", d, 1) for d in (given if isinstance(given, tuple) else (given,))]
    if sum(counts) != len(variables):
        raise SplinefitError(
            f"d= adds up to {sum(counts)}, but the term has {counted(len(variables), 'variable')}. "
            "Give the number in each margin, as in te(lon, lat, time, d=c(2, 1))."
        )
    ends = itertools.accumulate(counts)
    return [variables[end - count : end] for count, end in zip(counts, ends, strict=True)]


class Blocks(NamedTuple):
    """The ``t2`` of Wood, Scheipl and Faraway (2013): a ridge on each product of margins' pieces.

    A margin's pieces are its penalized functions, and its null space.
    """

    weights: list[Floats]
    """For each margin, the combinations of its functions."""
    ridges: Floats
    """A row a product: 1 for its columns. The first margin varies fastest."""
    is_rough: Floats
    """1 for each product that has the penalized piece of some margin."""

    @classmethod
    def of(cls, margins: Sequence[Curve | Areas], sample: Sample, full: object) -> "Blocks":
        """With `full`, each function of a null space is a piece of its own."""
        weights, pieces, is_null = [], [], []
        for margin in margins:
            rough, free = _split(margin, sample)
            rank, n_free = rough.shape[1], free.shape[1]
            numbers = np.append([0] * rank, 1 + flag("full", full) * np.arange(n_free))
            weights.append(np.hstack([rough, free]))
            pieces.append(1.0 * (np.unique(numbers)[:, None] == numbers))
            is_null.append(1.0 * (np.unique(numbers) > 0))
        return cls(weights, product_matrix(pieces), 1 - product_matrix(is_null))


def _split(margin: Curve | Areas, sample: Sample) -> tuple[Floats, Floats]:
    """Equally rough functions with mean square one together, and the null space standardised."""
    rotation, (roughness,) = diagonalise([margin.basis.penalty_root])
    is_free = roughness == 0
    rough, free = rotation[:, ~is_free] / np.sqrt(roughness[~is_free]), rotation[:, is_free]

    def with_constant(frame: Table) -> Floats:
        return np.vstack([np.ones(frame.n_rows), margin.columns(frame)])

    R = sample.triangle(with_constant, margin.variables, margin.size + 1)
    rough *= np.sqrt(rough.shape[1]) / np.linalg.norm(R[:, 1:] @ rough)
    if not is_free.any():
        return rough, free
    _, spreads, axes = np.linalg.svd(R[1:, 1:] @ free)
    free = free @ axes.T  # the last has no spread, so it is the constant
    means = R[0, 0] * R[0, 1:] @ free
    constant = free[:, -1:] / means[-1]
    trends = (free - constant * means)[:, :-1]
    if trends.size:
        trends /= np.sqrt(np.mean(spreads[:-1] ** 2))
    return rough, np.hstack([trends, constant])
