"""``sp=``: smoothing parameters on mgcv's scale, for one term or for a whole model.

mgcv divides each penalty by its largest absolute column sum, and multiplies it by the square of the
columns' largest absolute row sum. Both are taken before any centring or ``by=``.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.chunks import chunk_rows, total
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, counted
from splinefit.formula.syntax import as_tuple
from splinefit.terms.constraints import penalty_roots
from splinefit.terms.parts import Part, product_columns
from splinefit.terms.penalties import MatrixPenalty, WeightedSum
from splinefit.terms.sample import Sample
from splinefit.terms.term import Term

AnyTerm = TypeVar("AnyTerm", bound=Term)


def lams_per_sp(parts: Sequence[Part], sample: Sample) -> Floats:
    """For each penalty of the product of `parts`. One that has no basis has a ridge."""
    norms = [column_sums(penalty_roots(p.basis)) if hasattr(p, "basis") else [1.0] for p in parts]
    return squared_row_sum(parts, sample) / np.concatenate(norms)


def squared_row_sum(parts: Sequence[Part], sample: Sample, weights: Floats | None = None) -> float:
    """The largest, of the product of `parts` or of these combinations of its columns."""

    def largest(frame: Table) -> float:
        if weights is None:
            factors = [_values(part, frame) for part in parts]
        else:
            factors = [weights.T @ product_columns(parts, frame)]
        return float(np.prod([np.abs(own).sum(axis=0) for own in factors], axis=0).max(initial=0))

    rows = sample.encoded([variable for part in parts for variable in part.variables])
    width = sum(part.size if hasattr(part, "basis") else 1 for part in parts)
    width = width if weights is None else len(weights)
    return total(rows, largest, rows=chunk_rows(width), merge=max) ** 2


def _values(part: Part, frame: Table) -> Floats:
    return part.columns(frame) if hasattr(part, "basis") else part.local(frame).values


def column_sums(roots: Sequence[Floats]) -> Floats:
    """The largest, of each penalty."""
    return np.array([np.linalg.norm(root.T @ root, 1) for root in roots])


def with_sp(term: AnyTerm, options: Mapping[str, Any], units: Floats) -> AnyTerm:
    """With its `lams_per_sp`, and any ``sp=`` of its own.

    The `units` are of all its penalties but that of ``select=True``, which is not rescaled.
    """
    if term.penalty is None:
        return term
    units = units[~np.broadcast_to(options.get("fx", False), len(units))]
    count = len(term.penalty.given)
    term = replace(term, lams_per_sp=np.append(units, 1.0)[:count])
    if "sp" not in options:
        return term
    if "lam" in options:
        raise SplinefitError("sp= and lam= both fix the smoothing. Give one.")
    if len(given := read_sp(options["sp"])) != count:
        of_select = ", counting that of select=True" * (count > len(units))
        raise SplinefitError(
            f"the term has {counted(count, 'smoothing parameter')}{of_select}, but sp has "
            f"{len(given)}. Give one for each, with -1 for any that is to be estimated."
        )
    return _fixed(term, given)


def read_sp(value: Any) -> tuple[float, ...]:
    given = as_tuple(value)
    if not all(map(is_number, given)):
        raise SplinefitError(f"sp must hold numbers, not {value!r}. -1 is estimated.")
    return tuple(map(float, given))


def _fixed(term: AnyTerm, sp: Sequence[float]) -> AnyTerm:
    """A negative sp is estimated, and what the term has fixed already stays."""
    old: Any = term.penalty
    assert isinstance(old, WeightedSum) and term.lams_per_sp is not None
    lams = np.where(np.less(sp, 0), np.nan, term.lams_per_sp * sp)
    penalty = replace(old, lams=np.where(np.isnan(old.lams), lams, old.lams))  # type: ignore[type-var]
    if term.is_random and (penalty.lams == 0).any():
        is_freed = (penalty.is_penalized != old.is_penalized).any()
        if is_freed or isinstance(penalty, MatrixPenalty):
            raise SplinefitError("with sp=0 the effects are not random. Give a positive sp.")
    return replace(term, penalty=penalty)


def with_model_sp(
    terms: Sequence[Term], sp: tuple[float, ...] | Mapping[str, tuple[float, ...]]
) -> list[Term]:
    """`terms` are in the order of the formulas. Any that a mapping leaves out is estimated."""
    by_term = _dealt_out(terms, sp) if isinstance(sp, tuple) else sp
    fixed = []
    for term in terms:
        if term.lams_per_sp is not None and (own := by_term.get(_key(term))):
            count = len(term.lams_per_sp)  # which select= may have changed
            with about(term.label):
                term = _fixed(term, (*own, *[-1.0] * count)[:count])
        fixed.append(term)
    return fixed


def sp_by_term(terms: Iterable[Term]) -> dict[str, tuple[float, ...]]:
    """Those that are fixed, so that each term keeps its own when the others change."""
    return {
        _key(term): tuple(np.nan_to_num(term.penalty.given / term.lams_per_sp, nan=-1).tolist())
        for term in terms
        if term.penalty and term.lams_per_sp is not None
    }


def _key(term: Term) -> str:
    return f"{term.label} of {term.source}"


def _dealt_out(terms: Sequence[Term], sp: tuple[float, ...]) -> dict[str, tuple[float, ...]]:
    """As in mgcv, terms that share an ``id=`` count once, and one with its own ``sp=`` counts."""
    places: dict[object, slice] = {}
    dealt, counts, end = {}, [], 0
    for term in terms:
        if term.lams_per_sp is not None:
            owner = term.smoothing_key
            if owner not in places:
                places[owner] = slice(end, end := end + len(term.lams_per_sp))
                counts.append(f"{len(term.lams_per_sp)} for {term.label}")
            dealt[_key(term)] = sp[places[owner]]
    if len(sp) != end:
        which = f": {', '.join(counts[:10])}{', ...' * (len(counts) > 10)}" * bool(counts)
        raise SplinefitError(
            f"sp has {counted(len(sp), 'value')}, but the model has "
            f"{counted(end, 'smoothing parameter')} that it can set{which}. Give one for each, "
            "with -1 for any that is to be estimated."
        )
    return dealt
