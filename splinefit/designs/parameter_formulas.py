"""Which formula is for which parameter of the distribution."""

from collections.abc import Sequence

from splinefit.errors import SplinefitError, suggestion
from splinefit.formula.parser import read_formula
from splinefit.likelihoods import ExponentialFamily, Likelihood
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.parameters import likelihood_of


def matched(texts: Sequence[str], glm: ExponentialFamily) -> tuple[Likelihood, list[str]]:
    """The likelihood, and the formula of each of its parameters: a constant if none was given.

    The formulas may come in any order. One with no name is for the next parameter that is free.
    """
    likelihood = likelihood_of(glm, len(texts))
    if isinstance(glm.family, ClassFamily):
        return likelihood, list(texts)
    later, names = likelihood.parameters[1:], [left_side(text) for text in texts]
    at = 0
    if names[0] in later:
        at = next((k for k, name in enumerate(names) if name and name not in later), 0)
    found, previous = dict[str, str](), 0
    for k, (name, text) in enumerate(zip(names, texts, strict=True)):
        if k == at:
            previous = 0
            continue
        if name is None:
            taken = {*found, *names[k + 1 :]}
            name = next(own for own in (*later[previous:], *later) if own not in taken)
        _require_free(name, text, likelihood, found)
        found[name], previous = text, later.index(name) + 1
    return likelihood, [texts[at], *(found.get(name, f"{name} ~ 1") for name in later)]


def left_side(text: str) -> str | None:
    """None if there is none, or only the dot that keeps it."""
    left = read_formula(text)[0]
    return None if left is None or left.label == "." else left.label


def _require_free(name: str, text: str, likelihood: Likelihood, found: dict[str, str]) -> None:
    first, *later = likelihood.parameters
    if name in found:
        raise SplinefitError(f"{name} has two formulas. Join their terms in one.")
    if name == first:
        raise SplinefitError(
            f"The formula for {first} is the one that starts with the response. Put the terms of "
            f"{text!r} there."
        )
    if name not in later:
        raise SplinefitError(
            f"The {likelihood.family.name} family has no parameter {name!r}. A further formula "
            f"is for the parameter {' or '.join(later)}, and starts with that name or with ~ "
            f"alone. {suggestion(name, later)} To fit several responses, call gam for each."
        )
