"""The margins of a tensor product, and the penalties of ``t2``."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import flag, whole_number
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, counted
from splinefit.formula.arguments import flattened
from splinefit.formula.syntax import as_tuple
from splinefit.terms.areas import Areas
from splinefit.terms.constraints import diagonalise
from splinefit.terms.parts import Curve, product_matrix
from splinefit.terms.penalized.given_sp import squared_row_sum
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable


def margins_of(
    variables: tuple[Variable, ...], options: Mapping[str, Any]
) -> list[tuple[Variable, ...]]:
    """The variables of each margin: one, or as many as ``d=`` says."""
    given = options.get("d", (1,) * len(variables))
    counts = [whole_number("d", d, 1) for d in as_tuple(given)]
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
    """A row a product, in mgcv's order: 1 for its columns."""
    orders: Floats
    """Of each product: how many of its pieces are penalized."""

    @classmethod
    def of(
        cls,
        margins: Sequence[Curve | Areas],
        sample: Sample,
        options: Mapping[str, Any],
        n_random: int = 0,
    ) -> "Blocks":
        """With ``full=``, each function of a null space is a piece of its own.

        ``ord=`` keeps only some orders, towards which `n_random` further margins count.
        """
        is_full = flag("full", options.get("full", False))
        weights, ridges, orders = [], np.ones((1, 1)), np.full(1, float(n_random))
        for margin in margins:
            rough, free = _split(margin, sample)
            weights.append(np.hstack([rough, free]))
            is_rough = 1.0 * (np.arange(margin.size) < rough.shape[1])
            nulls = np.eye(margin.size)[rough.shape[1] :]
            nulls = nulls if is_full or not len(nulls) else nulls.sum(axis=0, keepdims=True)
            with_nulls = [np.kron(null, ridge) for ridge in ridges for null in nulls]
            ridges = np.array([*np.kron(is_rough, ridges), *with_nulls])
            orders = np.concatenate([orders + 1, orders.repeat(len(nulls))])
        given, most = flattened(options.get("ord")), len(margins) + n_random
        kept = np.isin(orders, [whole_number("ord", own, 0, most) for own in given] or orders)
        if not kept.any():
            raise SplinefitError("no product of the margins has that order. Change ord=.")
        return cls(weights, ridges[kept], orders[kept])

    def squared_row_sum(self, margins: Sequence[Curve | Areas], sample: Sample) -> float:
        """The largest, of the columns that are kept. It is each ridge's lam for an sp of 1."""
        kept = self.ridges.any(axis=0)
        return squared_row_sum(margins, sample, product_matrix(self.weights)[:, kept])


def _split(margin: Curve | Areas, sample: Sample) -> tuple[Floats, Floats]:
    """Equally rough functions with mean square one together, and the null space as mgcv has it.

    That starts from orthogonal coefficients, of which only the first vector holds the first
    function. They are scaled to mean square one, and turned until the first is the constant.
    """
    rotation, (roughness,) = diagonalise([margin.basis.penalty_root])
    is_free = roughness == 0
    rough, free = rotation[:, ~is_free] / np.sqrt(roughness[~is_free]), rotation[:, is_free]

    def with_constant(frame: Table) -> Floats:
        return np.vstack([np.ones(frame.n_rows), margin.columns(frame)])

    R = sample.triangle(with_constant, margin.variables, margin.size + 1)
    rough *= np.sqrt(rough.shape[1]) / np.linalg.norm(R[:, 1:] @ rough)
    if not is_free.any():
        return rough, free
    free = free @ np.linalg.qr(free[np.linalg.norm(free, axis=1) > 1e-8].T).Q
    free /= np.linalg.norm(R[:, 1:] @ free, axis=0)
    return rough, free @ np.linalg.svd(R[1:, 1:] @ free).Vh[::-1].T
