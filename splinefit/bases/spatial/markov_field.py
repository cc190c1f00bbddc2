"""``bs="mrf"``: an effect for each area, drawn towards its neighbours' (Wood 2017, 5.8.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import MOST_FUNCTIONS, basis_size
from splinefit.data.columns import Level
from splinefit.errors import SplinefitError, counted

Neighbours = Mapping[Level, Sequence[Level]]


@dataclass(frozen=True, eq=False)
class MarkovField:
    """Functions of an area's position among the areas. `combinations` has their values."""

    penalty_root: Floats
    combinations: Floats
    description = "Markov random field"

    @property
    def size(self) -> int:
        return self.combinations.shape[1]

    @property
    def knots(self) -> Floats:
        return np.empty(0)

    def evaluate(self, x: Floats) -> Floats:
        return self.combinations[x.astype(np.intp)]


def read_neighbours(pairs: Any) -> Neighbours:
    """From pairs of an area and its neighbours, which is how a formula holds a dict."""
    if not (isinstance(pairs, tuple) and pairs and all(map(_is_area_with_list, pairs))):
        raise SplinefitError(
            'bs="mrf" needs the neighbours of each area. Write xt=list(nb=neighbours), and pass '
            'context={"neighbours": {"a": ["b"], "b": ["a", "c"], "c": ["b"]}}.'
        )
    neighbours = dict(pairs)
    if len(neighbours) > MOST_FUNCTIONS:
        raise SplinefitError(
            f"there are {len(neighbours):,} areas, past the limit of {MOST_FUNCTIONS:,}. Merge "
            "some, or smooth over their centres with s(x, y)."
        )
    for area, others in neighbours.items():
        for other in others:
            if other not in neighbours:
                raise SplinefitError(
                    f"{area!r} has the neighbour {other!r}, which is not among the areas. Give "
                    "neighbours by name, and give every area an entry."
                )
            if area not in neighbours[other]:
                raise SplinefitError(
                    f"{other!r} is a neighbour of {area!r}, but {area!r} is not one of {other!r}. "
                    "Neighbours must be mutual: add the one or remove the other."
                )
    return neighbours


def _is_area_with_list(pair: object) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], tuple)


def markov_field(
    areas: Sequence[Level],
    counts: Floats,
    neighbours: Neighbours,
    *,
    k: object = None,
    default_k: int | None = None,
) -> MarkovField:
    """The penalty is the sum of squared differences between neighbours.

    A `k` below the number of areas keeps the k patterns that are smoothest for their mean square
    over the rows, of which each area has `counts`.
    """
    from scipy.sparse.csgraph import connected_components, laplacian

    n_areas, position = len(areas), {area: i for i, area in enumerate(areas)}
    is_joined = np.zeros((n_areas, n_areas))
    for area, others in neighbours.items():
        is_joined[position[area], [position[other] for other in others]] = 1
    n_free = connected_components(is_joined)[0]  # each separate piece of the map has its own level
    if n_free == n_areas:
        raise SplinefitError('no area has a neighbour. Give some, or use bs="re".')
    limited_by = counted(n_areas, "area")
    size = basis_size(
        k, default=default_k or n_areas, least=n_free + 1, most=n_areas, limited_by=limited_by
    )
    weights = np.ones(n_areas) if size == n_areas else np.maximum(counts, 1)
    scales = np.sqrt(weights.sum() / weights)
    roughness, patterns = np.linalg.eigh(laplacian(is_joined) * np.outer(scales, scales))
    root = (np.sqrt(roughness[n_free:size]) * np.eye(size)[:, n_free:]).T
    patterns = scales[:, None] * patterns[:, :size]
    if size == n_areas:  # a coefficient an area
        return MarkovField(root @ patterns.T / n_areas, np.eye(n_areas))
    return MarkovField(root, patterns)
