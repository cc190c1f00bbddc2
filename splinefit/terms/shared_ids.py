"""``id=``: smooths that have one basis, and one set of smoothing parameters."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from splinefit.errors import SplinefitError, listing, note
from splinefit.formula.syntax import Call, Constant, FormulaTerm
from splinefit.terms.smooths import SmoothPlan

_OWN = ("pc", "zero_at")


def sharing_ids(plans: Mapping[FormulaTerm, Any]) -> dict[FormulaTerm, SmoothPlan]:
    """New plans for the terms of one formula that have the id of another."""
    by_id = defaultdict(list)
    for term in plans:
        call = term.factors[0].expression
        name = dict(call.options).get("id") if isinstance(call, Call) else None
        if isinstance(name, Constant) and name.value is not None:
            by_id[str(name.value)].append(term)
    shared: dict[FormulaTerm, SmoothPlan] = {}
    for terms in (terms for terms in by_id.values() if len(terms) > 1):
        own = [plans[term] for term in terms]
        _require_alike(terms, own)
        shared |= {term: _like_first(plans[term], own) for term in terms}
    return shared


def _require_alike(terms: list[FormulaTerm], plans: list[Any]) -> None:
    labels = listing(term.label for term in terms)
    if not all(isinstance(plan, SmoothPlan) for plan in plans):
        raise SplinefitError(
            f"{labels} have one id=, but curves for groups cannot share a smoothing parameter "
            "with another term. Give each an id of its own."
        )
    if len({(plan.function, len(plan.inputs)) for plan in plans}) > 1:
        raise SplinefitError(
            f"{labels} have one id=, so they must be one kind of smooth, of the same number of "
            "variables. Give each kind an id of its own."
        )
    areas = {tuple(v.key for v in plan.inputs) for plan in plans}
    if len(areas) > 1 and any(v.role != "number" for plan in plans for v in plan.inputs):
        raise SplinefitError(f"{labels} have one id=, so they must be of the same areas.")


def _like_first(plan: SmoothPlan, plans: list[SmoothPlan]) -> SmoothPlan:
    """As in mgcv, the first term's options hold for all, and the basis is of all their values."""
    first = plans[0]
    options = {name: value for name, value in first.options.items() if name not in _OWN}
    options |= {name: value for name, value in plan.options.items() if name in _OWN}
    if ignored := [name for name, value in plan.options.items() if options.get(name) != value]:
        note(f"{plan.label} has the id of {first.label}, so it takes that term's {ignored[0]}=.")
    pairs = zip(plan.inputs, first.inputs, strict=True)
    knots = {own.label: first.settings.knots.get(theirs.label) for own, theirs in pairs}
    are_numbers = all(variable.role == "number" for variable in plan.inputs)
    return replace(
        plan,
        options=options,
        settings=replace(plan.settings, knots=knots),
        pooled=tuple(other.inputs for other in plans) if are_numbers else (),
    )
