"""Reading a call of ``s``, ``te``, ``ti`` or ``t2``, whose ``bs=`` decides the kind of term."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from splinefit.bases.options import is_number
from splinefit.bases.registry import SMOOTH_BASES, SURFACE_BASES
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, listing, note, require_choice, warn
from splinefit.formula import bind
from splinefit.formula.arguments import flattened
from splinefit.formula.syntax import Call, Constant, Expression, as_tuple
from splinefit.terms.grouped.group_curves import FactorSmoothPlan, GroupCurvesPlan, RandomTensorPlan
from splinefit.terms.grouped.random_effects import RandomPlan, plan_random
from splinefit.terms.grouped.sum_to_zero import SumToZeroPlan
from splinefit.terms.options import (
    along,
    constants,
    is_category,
    numeric_variables,
)
from splinefit.terms.penalized.curves import has_gaps_or_lists
from splinefit.terms.penalized.extras import read_extras
from splinefit.terms.shaped import ShapedPlan, plan_shaped
from splinefit.terms.smooth_options import By, SmoothSettings, per_margin
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.tensors import margins_of
from splinefit.terms.variables import Variable

_OPTIONS = ("k", "bs", "m", "knots", "period", "by", "lam", "sp", "fx", "id", "pc", "xt", "shape")
_OF_FUNCTION = {
    "s": ("df",),
    "te": ("d", "np"),
    "ti": ("d", "np", "mc"),
    "t2": ("d", "full", "ord"),
}
_OF_MARGINS = ("k", "bs", "m", "knots", "period", "d", "mc")
_FOR_EACH_GROUP: dict[object, type[GroupCurvesPlan]] = {"fs": FactorSmoothPlan, "sz": SumToZeroPlan}


def plan_smooth(
    call: Call, schema: Table, settings: SmoothSettings
) -> SmoothPlan | ShapedPlan | RandomPlan | GroupCurvesPlan:
    options, by, variables = _read(call, schema)
    label = f"{call.function}({', '.join(variable.label for variable in variables)})"
    plan, basis = SmoothPlan(label, call.function, variables, by, options, settings), _basis(call)
    if "shape" in options:
        return plan_shaped(_with_knots(plan, schema))
    if set(flattened(options.get("bs"))) == {"re"}:
        return plan_random(plan, schema)
    if basis in _FOR_EACH_GROUP:
        return _plan_for_each_group(plan, schema)
    if call.function != "s" and "re" in flattened(options.get("bs")):
        return _plan_random_tensor(plan, schema)
    return _with_knots(plan, schema)


def _basis(call: Call) -> object:
    """The ``bs=`` of an ``s``."""
    basis = dict(call.options).get("bs")
    return basis.value if call.function == "s" and isinstance(basis, Constant) else None


def _read(call: Call, schema: Table) -> tuple[dict[str, Any], By | None, tuple[Variable, ...]]:
    further = () if _basis(call) in _FOR_EACH_GROUP else _OF_FUNCTION[call.function]
    arguments, named = list(call.arguments), tuple(filterfalse(is_default_by, call.options))
    if call.function == "s" and len(arguments) == 2 and isinstance(arguments[1], Constant):
        named = (("df", arguments.pop()), *named)
    given = bind(Call(call.function, (), named), (), (*_OPTIONS, *further))
    by = By.read(given.pop("by", None), schema)
    xt = given.pop("xt", None)
    values = constants(given)
    if any(map(_is_na, sizes := flattened(values.get("k")))) and not all(map(_is_na, sizes)):
        warn("k has an NA, so every margin has its default size, as in mgcv. Give each a number.")
    values |= {name: None for name in ("k", "d") if any(map(_is_na, flattened(values.get(name))))}
    values["m"] = _without_na(values.get("m"))
    options = {name: value for name, value in values.items() if value is not None}
    if options.get("k") == -1:  # mgcv's spelling of the default
        del options["k"]
    variables = numeric_variables(arguments)
    _refuse_combinations(options)
    if xt is not None:
        is_plate = call.function == "s" or "d" in options
        bases = (*flattened(options.get("bs")), *["tp"] * is_plate)
        options["xt"] = read_extras(xt, bases, [variable.label for variable in variables])
    variables = _with_areas(variables, options)
    if "pc" in options:
        options |= _point(variables, options["pc"], schema)
        if call.function == "ti":
            note("as in mgcv, pc= is a constraint beside those of ti's margins, and costs one df.")
    return options, by, variables


def is_default_by(option: tuple[str, Expression]) -> bool:
    """mgcv's is ``by=NA``."""
    name, given = option
    return name == "by" and isinstance(given, Constant) and _is_na(given.value)


def _without_na(value: Any) -> Any:
    """NA asks for the default."""
    if isinstance(value, tuple):
        return tuple(map(_without_na, value))
    return None if _is_na(value) else value


def _is_na(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _refuse_combinations(options: dict[str, Any]) -> None:
    bases = set(flattened(options.get("bs")))
    if "sp" in options and options.get("fx") is True:
        raise SplinefitError("fx=True means no penalty, so it cannot go with sp=. Give one.")
    if "id" in options and not (is_number(name := options["id"]) or isinstance(name, str)):
        raise SplinefitError(f"id must be one number or name, such as id=1, not {name!r}.")
    if "id" in options and "shape" in options:
        raise SplinefitError(
            "a curve with shape= has a penalty of its own, and cannot share its smoothness. Leave "
            "out id=."
        )
    if "pc" in options and bases & {"re", "fs", "sz"}:
        raise SplinefitError(
            "pc= takes the place of centring, and the departures of groups are not centred. Leave "
            "it out, and ask fit.contrast for differences."
        )


def _point(variables: tuple[Variable, ...], given: Any, schema: Table) -> dict[str, Any]:
    """That of ``pc=``, as numbers and in words."""
    values = as_tuple(given)
    pairs = list(zip(variables, values, strict=False))
    numbers = tuple(at if v.role == "area" else along(v, at, schema) for v, at in pairs)
    named = zip(variables, numbers, strict=False)
    own = (at for v, at in named if not (v.role == "area" and isinstance(at, str | bool)))
    if len(values) != len(variables) or not all(map(is_number, own)):
        names = listing(variable.label for variable in variables)
        raise SplinefitError(f"pc needs one value for each of {names}, not {given!r}.")
    words = (f"{v.label} = {at if isinstance(at, str) else f'{at:.10g}'}" for v, at in pairs)
    return {"pc": numbers, "zero_at": " and ".join(words)}


def _bases_by_variable(variables: tuple[Variable, ...], options: dict[str, Any]) -> list[Any]:
    margins = margins_of(variables, options)
    names = per_margin("bs", options.get("bs"), len(margins))
    for name, margin in zip(names, margins, strict=True):
        if name in ("re", "mrf") and len(margin) > 1:
            raise SplinefitError(f'a margin of bs="{name}" has one variable. Give it 1 in d=.')
    return [name for name, margin in zip(names, margins, strict=True) for _ in margin]


def _with_areas(variables: tuple[Variable, ...], options: dict[str, Any]) -> tuple[Variable, ...]:
    if "mrf" not in flattened(options.get("bs")):
        return variables
    pairs = zip(variables, _bases_by_variable(variables, options), strict=True)
    return tuple(replace(own, role="area") if name == "mrf" else own for own, name in pairs)


def _with_knots(plan: SmoothPlan, schema: Table) -> SmoothPlan:
    """With dates among its knots as numbers."""
    options, given = dict(plan.options), plan.settings.knots
    for name in options.keys() & {"knots", "period"}:
        options[name] = _along_each(plan.inputs, options[name], schema)
    knots = {v.label: along(v, given.get(v.label), schema) for v in plan.inputs}
    return replace(plan, options=options, settings=replace(plan.settings, knots=knots))


def _along_each(variables: Sequence[Variable], value: Any, schema: Table) -> Any:
    if len(variables) > 1 and has_gaps_or_lists(value) and len(value) == len(variables):
        return tuple(along(*pair, schema) for pair in zip(variables, value, strict=True))
    return along(variables[0], value, schema)


def _plan_for_each_group(plan: SmoothPlan, schema: Table) -> GroupCurvesPlan:
    """The factors are the groups. If there is none, the last variable holds numeric ids."""
    name, variables = plan.options["bs"], plan.inputs
    is_group = [is_category(variable.expression, schema) for variable in variables]
    is_guessed = not any(is_group)
    is_group[-1] |= is_guessed
    groups, numbers = _split(variables, is_group)
    if not numbers:
        raise SplinefitError(
            f'bs="{name}" needs a number and a factor, as in s(x, g, bs="{name}").'
        )
    options = {**plan.options, "bs": plan.extras.get("bs", "tp"), "of_groups": True}
    if options["bs"] in ("ad", "mrf"):
        raise SplinefitError(f'bs="{name}" cannot be made of bs="{options["bs"]}". Use xt="ps".')
    require_choice("xt", options["bs"], SURFACE_BASES if numbers[1:] else SMOOTH_BASES)
    curve = _with_knots(replace(plan, inputs=numbers, options=options), schema)
    return _FOR_EACH_GROUP[name](plan.label, curve, groups, plan.by, plan.options, is_guessed)


def _plan_random_tensor(plan: SmoothPlan, schema: Table) -> GroupCurvesPlan:
    is_group = [name == "re" for name in _bases_by_variable(plan.inputs, plan.options)]
    groups, numbers = _split(plan.inputs, is_group)
    if any(variable.role == "area" for variable in numbers):
        raise SplinefitError('"mrf" and "re" cannot be margins of one term. Use by= for groups.')
    options, count = dict(plan.options), len(margins_of(plan.inputs, plan.options))
    at = tuple(j for j, name in enumerate(per_margin("bs", options["bs"], count)) if name == "re")
    for name, value in plan.options.items():
        is_one_list = name in ("knots", "period") and not has_gaps_or_lists(value)
        if name in _OF_MARGINS and isinstance(value, tuple) and not is_one_list:
            values = per_margin(name, value, count)
            options[name] = tuple(own for j, own in enumerate(values) if j not in at)
    curve = _with_knots(replace(plan, inputs=numbers, options=options), schema)
    return RandomTensorPlan(plan.label, curve, groups, plan.by, plan.options, margins=at)


def _split(
    variables: Sequence[Variable], is_group: Sequence[bool]
) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
    """The groups, and the numbers."""
    pairs = list(zip(variables, is_group, strict=True))
    groups = tuple(Variable(variable.expression, "group") for variable, group in pairs if group)
    return groups, tuple(variable for variable, group in pairs if not group)
