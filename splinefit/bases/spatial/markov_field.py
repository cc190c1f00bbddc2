"""``bs="mrf"``: an effect for each area, drawn towards its neighbours' (Wood 2017, 5.8.1)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import basis_size, is_number
from splinefit.data.columns import Level
from splinefit.errors import SplinefitError, counted
from splinefit.records import record

MOST_AREAS = 5_000
"""Time grows as the cube of this number."""

_ROUNDING = 1e-10


@record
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


def read_map(extras: Mapping[str, Any], seen: Sequence[Level]) -> tuple[list[Level], Floats]:
    """The areas and their penalty, from the pairs in which a formula holds ``xt=``.

    A matrix without names is in the order of the levels that were `seen`.
    """
    pairs = next((extras[name] for name in ("penalty", "nb", "polys") if name in extras), None)
    if not (isinstance(pairs, tuple) and pairs and all(map(_is_area_with_list, pairs))):
        raise SplinefitError(
            'bs="mrf" needs the neighbours of each area. Write xt=list(nb=neighbours), and pass '
            'context={"neighbours": {"a": ["b"], "b": ["a", "c"], "c": ["b"]}}.'
        )
    if len(pairs) > MOST_AREAS:
        raise SplinefitError(
            f"there are {len(pairs):,} areas, past the limit of {MOST_AREAS:,}. Merge some, or "
            "smooth over their centres with s(x, y)."
        )
    if "penalty" not in extras:
        return list(dict(pairs)), _laplacian(_by_name(dict(pairs)))
    areas = [area for area, _ in pairs]
    if areas[0] is None and len(areas) != len(seen):
        raise SplinefitError(
            f"the penalty has {len(areas):,} rows, but the data have {counted(len(seen), 'area')}. "
            "Give it as a DataFrame whose index and columns name the areas."
        )
    return list(seen) if areas[0] is None else areas, _given_penalty([row for _, row in pairs])


def _is_area_with_list(pair: object) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], tuple)


def _by_name(neighbours: dict[Level, Any]) -> dict[Level, Any]:
    """R's lists give the neighbours of named areas by their positions, from 1."""
    areas = dict(enumerate(neighbours, 1))
    are_named = all(isinstance(area, str) for area in neighbours)
    if are_named and all(other in areas for others in neighbours.values() for other in others):
        return {area: [areas[j] for j in others] for area, others in neighbours.items()}
    return neighbours


def _laplacian(neighbours: Mapping[Level, Sequence[Level]]) -> Floats:
    """The penalty that is the sum of squared differences between neighbours."""
    position = {area: i for i, area in enumerate(neighbours)}
    is_joined = np.zeros((len(position), len(position)))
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
            is_joined[position[area], position[other]] = 1
    return np.diag(is_joined.sum(axis=1)) - is_joined


def _given_penalty(rows: Sequence[Any]) -> Floats:
    penalty = np.zeros((len(rows), len(rows)))
    for own, row in zip(penalty, rows, strict=True):
        for entry in row:
            if (
                np.shape(entry) != (2,)
                or entry[0] not in range(len(own))
                or not is_number(entry[1])
            ):
                raise SplinefitError("the penalty must be a square DataFrame or array.")
            own[int(entry[0])] = entry[1]
    if np.abs(penalty - penalty.T).max() > 1e-8 * np.abs(penalty).max():
        raise SplinefitError("the penalty is not symmetric. Average it with its transpose.")
    return penalty


def markov_field(
    penalty: Floats, counts: Floats, *, k: object = None, default_k: int | None = None
) -> MarkovField:
    """A `k` below the number of areas keeps the k patterns that are smoothest for their mean square
    over the rows, of which each area has `counts`.
    """
    n_areas, limited_by = len(penalty), counted(len(penalty), "area")
    if not penalty.any():
        raise SplinefitError('no area has a neighbour. Give some, or use bs="re".')
    asked = k if is_number(k) else default_k or n_areas
    weights = np.ones(n_areas) if asked >= n_areas else np.maximum(counts, 1)
    scales = np.sqrt(weights.sum() / weights)
    roughness, patterns = np.linalg.eigh(penalty * np.outer(scales, scales))
    if roughness[0] < -_ROUNDING * np.abs(roughness).max():
        raise SplinefitError(
            "the penalty has a negative eigenvalue. Give a positive semi-definite one, such as "
            "each area's number of neighbours on the diagonal and -1 for each neighbour."
        )
    n_free = int(np.sum(roughness < _ROUNDING * roughness[-1]))  # one for each piece of a map
    size = basis_size(
        k, default=default_k or n_areas, least=n_free + 1, most=n_areas, limited_by=limited_by
    )
    root = (np.sqrt(roughness[n_free:size]) * np.eye(size)[:, n_free:]).T
    patterns = scales[:, None] * patterns[:, :size]
    if asked >= n_areas:  # a coefficient an area
        return MarkovField(root @ patterns.T / n_areas, np.eye(n_areas))
    return MarkovField(root, patterns)
