"""``id=``: smooths that have one basis, and one set of smoothing parameters."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from splinefit.errors import SplinefitError, listing, note
from splinefit.formula.syntax import Call, Constant, FormulaTerm
from splinefit.terms.functional.sum_calls import SumPlan
from splinefit.terms.grouped.group_curves import GroupCurvesPlan
from splinefit.terms.grouped.random_effects import RandomPlan
from splinefit.terms.smooths import SmoothPlan

_OWN = ("pc", "zero_at")


def sharing_ids(plans: Mapping[FormulaTerm, Any]) -> dict[FormulaTerm, Any]:
    """New plans for the terms of one formula that have the id of another."""
    by_id = defaultdict(list)
    for term in plans:
        call = term.factors[0].expression
        name = dict(call.options).get("id") if isinstance(call, Call) else None
        if isinstance(name, Constant) and name.value is not None:
            by_id[str(name.value)].append(term)
    shared: dict[FormulaTerm, Any] = {}
    for terms in (terms for terms in by_id.values() if len(terms) > 1):
        own = [plans[term] for term in terms]
        _require_alike(terms, own)
        shared |= {term: _sharing(plans[term], own) for term in terms}
    return shared


def _smooth_of(plan: Any) -> Any:
    if isinstance(plan, GroupCurvesPlan):
        return plan.curve
    return plan.summand if isinstance(plan, SumPlan) else plan


def _require_alike(terms: list[FormulaTerm], plans: list[Any]) -> None:
    labels, smooths = listing(term.label for term in terms), list(map(_smooth_of, plans))
    if all(isinstance(plan, RandomPlan) for plan in plans):
        return
    kinds = set(map(type, plans))
    if len(kinds) > 1 or len({(own.function, len(own.inputs)) for own in smooths}) > 1:
        raise SplinefitError(
            f"{labels} have one id=, so they must be one kind of smooth, of the same number of "
            "variables. Give each kind an id of its own."
        )
    if kinds == {SumPlan} and len({plan.arguments[0].width for plan in plans}) > 1:
        raise SplinefitError(f"{labels} have one id=, so they must have as many lags or columns.")
    areas = {tuple(v.key for v in own.inputs) for own in smooths}
    if len(areas) > 1 and any(v.role != "number" for own in smooths for v in own.inputs):
        raise SplinefitError(f"{labels} have one id=, so they must be of the same areas.")


def _sharing(plan: Any, plans: list[Any]) -> Any:
    if isinstance(plan, RandomPlan):
        return replace(plan, options=_options(plan, plans[0]), has_sp=plans[0].has_sp)
    smooth = _like_first(_smooth_of(plan), list(map(_smooth_of, plans)))
    if isinstance(plan, GroupCurvesPlan):
        return replace(plan, curve=smooth, options=smooth.options)
    if isinstance(plan, SumPlan):
        return plan.sharing(smooth, plans)
    return smooth


def _options(plan: SmoothPlan | RandomPlan, first: SmoothPlan | RandomPlan) -> dict[str, Any]:
    """As in mgcv, the first term's options hold for all."""
    options = {name: value for name, value in first.options.items() if name not in _OWN}
    options |= {name: value for name, value in plan.options.items() if name in _OWN}
    if ignored := [name for name, value in plan.options.items() if options.get(name) != value]:
        note(f"{plan.label} has the id of {first.label}, so it takes that term's {ignored[0]}=.")
    return options


def _like_first(plan: SmoothPlan, plans: list[SmoothPlan]) -> SmoothPlan:
    """With a basis of all their values."""
    first = plans[0]
    pairs = zip(plan.inputs, first.inputs, strict=True)
    knots = {own.label: first.settings.knots.get(theirs.label) for own, theirs in pairs}
    are_numbers = all(variable.role == "number" for variable in plan.inputs)
    return replace(
        plan,
        options=_options(plan, first),
        settings=replace(plan.settings, knots=knots),
        pooled=tuple(other.inputs for other in plans) if are_numbers else (),
    )
