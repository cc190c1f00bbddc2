"""Reading a call of ``s``, ``te`` or ``ti``, whose ``bs=`` decides the kind of term."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from splinefit.bases.registry import SMOOTH_BASES
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, require_choice
from splinefit.formula import bind
from splinefit.formula.arguments import flattened
from splinefit.formula.syntax import Call, Constant
from splinefit.terms.group_curves import FactorSmoothPlan, GroupCurvesPlan, RandomTensorPlan
from splinefit.terms.options import along, constants, is_category, numeric_variable
from splinefit.terms.random_effects import RandomPlan, plan_random
from splinefit.terms.shaped import ShapedPlan, plan_shaped
from splinefit.terms.smooth_options import By, SmoothSettings, per_margin, refuse_unsupported
from splinefit.terms.smooths import SmoothPlan, has_gaps_or_lists
from splinefit.terms.sum_to_zero import SumToZeroPlan
from splinefit.terms.variables import Variable, distinct

_OPTIONS = ("k", "bs", "m", "knots", "period", "by", "lam", "fx", "shape")
_FOR_EACH_GROUP: dict[object, type[GroupCurvesPlan]] = {"fs": FactorSmoothPlan, "sz": SumToZeroPlan}
_THEIR_OPTIONS = {"fs": ("xt",), "sz": ("xt", "id")}


def plan_smooth(
    call: Call, schema: Table, settings: SmoothSettings
) -> SmoothPlan | ShapedPlan | RandomPlan | GroupCurvesPlan:
    options, by, variables = _read(call, schema)
    label = f"{call.function}({', '.join(variable.label for variable in variables)})"
    plan, basis = SmoothPlan(label, call.function, variables, by, options, settings), _basis(call)
    if "shape" in options:
        return plan_shaped(_with_knots(plan, schema))
    if basis == "re":
        return plan_random(label, variables, by, options, schema)
    if basis in _FOR_EACH_GROUP:
        return _plan_for_each_group(plan, schema)
    if call.function != "s" and "re" in per_margin("bs", options.get("bs"), len(variables)):
        return _plan_random_tensor(plan, schema)
    return _with_knots(plan, schema)


def _basis(call: Call) -> object:
    """The ``bs=`` of an ``s``."""
    basis = dict(call.options).get("bs")
    return basis.value if call.function == "s" and isinstance(basis, Constant) else None


def _read(call: Call, schema: Table) -> tuple[dict[str, Any], By | None, tuple[Variable, ...]]:
    further = _THEIR_OPTIONS.get(str(_basis(call)), ("df",) if call.function == "s" else ())
    bases = dict(call.options).get("bs")
    if isinstance(bases, Constant) and "mrf" in flattened(bases.value):
        further = (*further, "xt")
    refuse_unsupported([option for option in call.options if option[0] not in further])
    arguments, named = list(call.arguments), call.options
    if call.function == "s" and len(arguments) == 2 and isinstance(arguments[1], Constant):
        named = (("df", arguments.pop()), *named)
    given = bind(Call(call.function, (), named), (), (*_OPTIONS, *further))
    by = By.read(given.pop("by", None), schema)
    options = {name: value for name, value in constants(given).items() if value is not None}
    if options.get("k") == -1:  # mgcv's spelling of the default
        del options["k"]
    variables = tuple(map(numeric_variable, arguments or [Constant(None)]))
    if len(distinct(variables)) < len(variables):
        raise SplinefitError("a variable is given twice. Give each once.")
    return options, by, _with_areas(variables, options.get("bs"))


def _with_areas(variables: tuple[Variable, ...], bases: Any) -> tuple[Variable, ...]:
    if "mrf" not in flattened(bases):
        return variables
    pairs = zip(variables, per_margin("bs", bases, len(variables)), strict=True)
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
    if len(numbers) != 1:
        surface = ' For a surface use te(x, z, g, bs=c("cr", "cr", "re")).' * (len(numbers) > 1)
        raise SplinefitError(
            f'bs="{name}" needs one number and a factor, as in s(x, g, bs="{name}").{surface}'
        )
    options = {**plan.options, "bs": plan.options.get("xt", "tp")}
    if options["bs"] in ("ad", "mrf"):
        raise SplinefitError(f'bs="{name}" cannot be made of bs="{options["bs"]}". Use xt="ps".')
    require_choice("xt", options["bs"], SMOOTH_BASES)
    curve = _with_knots(replace(plan, inputs=numbers, options=options), schema)
    return _FOR_EACH_GROUP[name](plan.label, curve, groups, plan.by, plan.options, is_guessed)


def _plan_random_tensor(plan: SmoothPlan, schema: Table) -> GroupCurvesPlan:
    count = len(plan.inputs)
    is_group = [name == "re" for name in per_margin("bs", plan.options["bs"], count)]
    groups, numbers = _split(plan.inputs, is_group)
    if not numbers:
        raise SplinefitError('every margin is a random effect. Use s(g, h, bs="re").')
    if len(groups) > 1:
        raise SplinefitError(
            'only one margin can be "re". For combinations of groups, use interaction(g, h).'
        )
    if any(variable.role == "area" for variable in numbers):
        raise SplinefitError('"mrf" and "re" cannot be margins of one term. Use by= for groups.')
    options = dict(plan.options)
    for name, value in plan.options.items():
        is_one_list = name in ("knots", "period") and not has_gaps_or_lists(value)
        if isinstance(value, tuple) and not is_one_list:
            values = per_margin(name, value, count)
            options[name] = values[: (at := is_group.index(True))] + values[at + 1 :]
    curve = _with_knots(replace(plan, inputs=numbers, options=options), schema)
    return RandomTensorPlan(
        plan.label, curve, groups, plan.by, plan.options, margin=is_group.index(True)
    )


def _split(
    variables: Sequence[Variable], is_group: Sequence[bool]
) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
    """The groups, and the numbers."""
    pairs = list(zip(variables, is_group, strict=True))
    groups = tuple(Variable(variable.expression, "group") for variable, group in pairs if group)
    return groups, tuple(variable for variable, group in pairs if not group)
