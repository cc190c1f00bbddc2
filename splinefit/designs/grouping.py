"""Which random effects are large enough that their structure is worth using.

After MixedModels.jl: all the terms on one grouping factor make one small block for each of its
levels, and the factor that has the most coefficients is eliminated. Other large factors are
crossed with it, or it is nested in them: their columns are sparse, but they fill in the inverse.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from splinefit.errors import SplinefitError, about, listing
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.limits import (
    MOST_BLOCK_CELLS,
    MOST_BORDER_CELLS,
    MOST_CROSSED,
    MOST_RANDOM_EFFECTS,
    require_size,
)
from splinefit.terms.parts import Indicators
from splinefit.terms.term import Term

ELIMINATED_FROM = 100
"""A random effect with this many coefficients is worth treating as block-diagonal."""
LEVELS_ELIMINATED_FROM = 50
"""So are the curves of a ``by=`` factor with this many levels."""


class Grouping(NamedTuple):
    """The labels of the terms whose columns are not held densely."""

    eliminated: tuple[str, ...] = ()
    crossed: tuple[str, ...] = ()

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Grouping":
        by_factor = defaultdict(list)
        for term in random_among(terms):
            by_factor[factor_of(term)].append(term)
        large = [own for own in by_factor.values() if largest_random(own)]
        block: list[RandomTerm] = max(large, key=total_size, default=[])
        crossed = (term for own in large if own is not block for term in own)
        return cls(tuple(term.label for term in block), tuple(term.label for term in crossed))


def curves_by_level(terms: Iterable[Term]) -> list[list[Term]]:
    """For each level of the ``by=`` factor that has the most, its terms, if they are many."""
    by_factor: dict[str, dict[int, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for term in terms:
        if isinstance(by := term.by, Indicators) and by.size == 1:
            by_factor[by.variables[0].key][int(by.chosen[0])].append(term)
    levels = [*max(by_factor.values(), key=len, default=dict[int, list[Term]]()).values()]
    width = max(map(total_size, levels), default=0)
    alike = [own for own in levels if total_size(own) == width]
    return alike if len(alike) >= LEVELS_ELIMINATED_FROM else []


def factor_of(term: RandomTerm) -> Hashable:
    """Equal for terms that number the same groups in the same way."""
    n_parts = len(term.parts) - len(term.effect_parts)
    return tuple(variable.key for variable in term.group_variables), n_parts, term.n_groups


def random_among(terms: Iterable[Term]) -> tuple[RandomTerm, ...]:
    return tuple(term for term in terms if isinstance(term, RandomTerm))


def largest_random(terms: Iterable[Term]) -> RandomTerm | None:
    """If one is large enough to eliminate."""
    large = [term for term in random_among(terms) if term.size >= ELIMINATED_FROM]
    return max(large, key=lambda term: term.size, default=None)


def total_size(terms: Iterable[Term]) -> int:
    return sum(term.size for term in terms)


def require_room(terms: Sequence[Term], n_other: int, *, at_least: bool) -> None:
    """For a model of these terms and `n_other` more coefficients, or `at_least` so many."""
    grouping = Grouping.of(terms)
    block = [term for term in random_among(terms) if term.label in grouping.eliminated]
    crossed = [term for term in terms if term.label in grouping.crossed]
    n_dense = n_other + total_size(terms) - total_size([*block, *crossed])
    with about("The model"):
        remedy = "Use fewer or smaller terms. Large random effects are not counted."
        require_size(n_dense, remedy, at_least=at_least)
    if crossed:
        with about(listing(term.label for term in crossed)):
            remedy = (
                "Only the largest grouping factor may have more. Merge rare levels, or leave out "
                "a factor or its slopes."
            )
            require_size(total_size(crossed), remedy, most=MOST_CROSSED)
    if block:
        _require_block(block, n_dense)


def _require_block(block: Sequence[RandomTerm], n_dense: int) -> None:
    size, n_groups = total_size(block), block[0].n_groups
    with about(f"The random effects of {listing(v.label for v in block[0].group_variables)}"):
        require_size(size, "Use fewer groups or effects.", most=MOST_RANDOM_EFFECTS)
        if size * n_dense > MOST_BORDER_CELLS:
            raise SplinefitError(
                f"there are {size:,} coefficients beside {n_dense:,} others, and the limit of "
                f"their product is {MOST_BORDER_CELLS:,}. Use fewer or smaller terms."
            )
        if size**2 // n_groups > MOST_BLOCK_CELLS:
            raise SplinefitError(
                f"{n_groups:,} groups have {size // n_groups:,} coefficients each. The limit is "
                f"{MOST_BLOCK_CELLS:,} for the groups times the square of that. Use fewer effects, "
                "or a smaller k."
            )
