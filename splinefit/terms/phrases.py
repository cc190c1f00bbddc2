"""Pieces of the sentences in which terms describe themselves."""

from collections.abc import Sequence

from splinefit.terms.parts import Linear, Part
from splinefit.terms.term import Naming, Term

DIFFERENCE = ", difference"
"""It ends the description of a difference smooth."""


def joined(items: Sequence[str], comma: str = ",") -> str:
    """As in "a, b, and c"."""
    if len(items) <= 2 and comma == ",":
        return " and ".join(items)
    return f"{comma} ".join([*items[:-1], "and " * (len(items) > 1) + items[-1]])


def names(part: Part, label_of: Naming) -> str:
    labels = [label_of(variable.label) for variable in part.variables]
    return joined(labels) if len(labels) <= 5 else f"{labels[0]} to {labels[-1]}"


def by_clause(term: Term, label_of: Naming) -> str:
    if term.by is None:
        return ""
    name = label_of(term.by.variables[0].label)
    if term.description.endswith(DIFFERENCE):
        return f" for each level of {name} after the first, as its difference from the first"
    return f" multiplied by {name}" if isinstance(term.by, Linear) else f" for each level of {name}"


def edf_text(edf: Sequence[float]) -> str:
    return joined([f"{value:z,.1f}" for value in edf]) + " edf"


def smooth_phrase(term: Term, kind: str, edf: Sequence[float], label_of: Naming) -> str:
    variables = joined([names(part, label_of) for part in term.own_parts])
    bases = " by ".join(dict.fromkeys(part.description for part in term.own_parts))
    sizes = " by ".join(str(part.size) for part in term.own_parts)
    details = f"{bases} basis of dimension {sizes}, {_fixed_smoothness(term)}{edf_text(edf)}"
    details += f", zero at {term.zero_at}" * bool(term.zero_at)
    details += f", sharing its smoothness under id {term.shared_id}" * bool(term.shared_id)
    return f"a {kind} {variables}{by_clause(term, label_of)} ({details})"


def _fixed_smoothness(term: Term) -> str:
    if term.penalty is None or not term.is_penalized.any():
        return "unpenalized, "
    if term.given_df is not None:
        return "smoothness fixed at "
    lams = [f"{lam:g}" for lam in term.penalty.given if lam >= 0]
    return f"lambda fixed at {joined(lams)}, " if lams else ""
