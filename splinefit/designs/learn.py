"""Learn a formula's design and response from its training data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from splinefit.data.checks import kind_of
from splinefit.data.columns import Column, Dates, Labels, Numbers, Table
from splinefit.data.matrices import every_number
from splinefit.data.source import Source
from splinefit.designs.classes import learn_classes
from splinefit.designs.design import Design, Predictor, in_order
from splinefit.designs.formulas import freeze_formula
from splinefit.designs.grouping import largest_random, require_room
from splinefit.designs.response import (
    Response,
    Sums,
    check_response,
    learn_response,
    learn_sampling_weights,
    learn_weights,
    plan_response,
    with_weight,
)
from splinefit.designs.series import Series
from splinefit.designs.specification import Specification
from splinefit.designs.survival.events import learn_events, plan_events
from splinefit.designs.term_checks import check_names, check_predictor
from splinefit.designs.training import Evaluated, Training, count_rows, evaluate_rows, given_schema
from splinefit.formula import columns_used, freeze
from splinefit.formula.syntax import Call, Formula, FormulaTerm, Name, response_of, walk
from splinefit.likelihoods.classes import ClassFamily
from splinefit.terms.differences import tell_ordered_curves
from splinefit.terms.grouped.group_curves import tell_guessed_ids
from splinefit.terms.grouped.random_effects import RandomPlan, tell_guessed_groups
from splinefit.terms.grouped.random_slopes import note_possible_ids, warn_of_distant_origins
from splinefit.terms.parametric import NumberFactor, ParametricPlan, intercept
from splinefit.terms.parts import Linear, Signal, Spline
from splinefit.terms.penalized.given_sp import with_model_sp
from splinefit.terms.registry import Plan, plan_terms
from splinefit.terms.sample import Sample, range_of
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, columns_of, distinct

Plans: TypeAlias = Sequence[tuple[FormulaTerm, Plan]]


class RightSides(NamedTuple):
    """What they read from a row, and how to learn their design from the rows."""

    variables: Sequence[Variable]
    learn: Callable[[Source[Evaluated], Sample], Design]


Planner: TypeAlias = Callable[[Mapping[str, Formula], Table], RightSides]
"""From each parameter's frozen formula, and the data's schema."""


def learn_design(formula: Formula, tables: Source[Table], settings: SmoothSettings) -> Design:
    """The right-hand side alone, from the rows that a fit would keep."""

    def learn(schema: Table) -> Design:
        observed = [
            Variable(Name(name), "category" if isinstance(schema[name], Labels) else "number")
            for name in (columns_used(formula.response.expression) if formula.response else ())
        ]
        sides = _plan({"mu": freeze_formula(formula, tables)}, schema, settings)
        rows, sample, count = _draw([*observed, *sides.variables], tables)
        _, design = rows.ask_together(count, partial(sides.learn, rows, sample))
        return design

    return given_schema(learn, tables)


def learn_model(
    specification: Specification, tables: Source[Table], plan: Planner | None = None
) -> tuple[Design, Response, Training]:
    """The frames then hold the response, the weights and the clusters too."""
    plan = plan or partial(_plan, settings=specification.smooths)

    def learn(schema: Table) -> tuple[Design, Response, Training]:
        formulas, planned = _frozen(specification, tables, schema)
        sides = plan(formulas, schema)
        rows, sample, count = _draw([*planned.variables, *sides.variables], tables)
        (n_kept, n_dropped), design, (response, sums) = rows.ask_together(
            count,
            partial(sides.learn, rows, sample),
            partial(_learn_left_side, specification, planned, sample, schema),
        )
        frames = sample.encoded([*design.variables, *response.variables]).map(response.observe)
        return design, response, Training(rows, frames, n_kept, n_dropped, sums)

    return given_schema(learn, tables)


def needed_variables(specification: Specification, tables: Source[Table]) -> list[Variable]:
    """All that the model reads from a row, without learning its terms."""

    def needed(schema: Table) -> list[Variable]:
        formulas, response = _frozen(specification, tables, schema)
        return [*response.variables, *_plan(formulas, schema, specification.smooths).variables]

    return given_schema(needed, tables)


def _learn_left_side(
    specification: Specification, planned: Response, sample: Sample, schema: Table
) -> tuple[Response, Sums]:
    family = specification.likelihood.family
    if isinstance(family, ClassFamily):
        response = learn_classes(planned, sample, family, schema)
    elif planned.follow_up:
        response = learn_events(planned, sample)
    else:
        response = learn_response(planned, sample, family)
    if specification.sampling.is_survey:
        response = learn_sampling_weights(response, sample.kept)
    frames = sample.encoded(response.variables).map(response.observe)
    _, sums = frames.ask_together(
        partial(check_response, response, frames, family), partial(Sums.of, frames.map(with_weight))
    )
    return learn_weights(response, frames, family), sums


def _frozen(
    specification: Specification, tables: Source[Table], schema: Table
) -> tuple[dict[str, Formula], Response]:
    likelihood = specification.likelihood
    formulas = [freeze_formula(formula, tables) for formula in specification.formulas]
    sampling = specification.sampling
    weights, *units = (
        given and freeze(given, tables)
        for given in (specification.weights, sampling.cluster, sampling.strata)
    )
    cluster, strata = (Variable(given, "cluster") if given else None for given in units)
    if likelihood.couples_rows:
        response = plan_events(formulas[0], weights, schema)
    else:
        response = plan_response(response_of(formulas[0]), weights, likelihood.family, schema)
    response = replace(response, cluster=cluster, strata=strata)
    if asked := specification.correlation:
        time, by = (given and freeze(given, tables) for given in (asked.time, asked.by))
        response = replace(response, series=Series.of(time, by))
    return dict(zip(likelihood.parameters, formulas, strict=True)), response


def _plan(formulas: Mapping[str, Formula], schema: Table, settings: SmoothSettings) -> RightSides:
    plans = [plan_terms(formula, schema, settings) for formula in formulas.values()]
    variables = [variable for own in plans for _, plan in own for variable in plan.variables]
    offsets = [offset for formula in formulas.values() for offset in _offsets(formula)]

    def learn(rows: Source[Evaluated], sample: Sample) -> Design:
        # What is needed only once the terms are known is asked for with their first pass.
        column_range = cache(partial(_range, rows))
        names = [name for name in columns_of(variables) if _has_range(schema[name])]
        *_, predictors = rows.ask_together(
            lambda: sample.n_rows,
            *(partial(column_range, name) for name in names),
            *(partial(sample.range, variable) for own in plans for variable in _straight(own)),
            partial(_learn_predictors, formulas, plans, sample, schema, settings),
        )
        bent = _bent_columns([term for own in predictors for term in own.all_terms])
        ranges = {name: column_range(name) for name in bent if _has_range(schema[name])}
        kinds = {name: kind_of(column) for name, column in schema.columns.items()}
        return Design(predictors, kinds, ranges)

    return RightSides([*variables, *offsets], learn)


def _straight(plans: Plans) -> list[Variable]:
    """The variables that enter as they are, each a term."""
    alone = (p.factors[0] for _, p in plans if isinstance(p, ParametricPlan) and not p.factors[1:])
    return [v for factor in alone if isinstance(factor, NumberFactor) for v in factor.variables]


def _has_range(column: Column) -> bool:
    return isinstance(column, Numbers | Dates)


def _offsets(formula: Formula) -> tuple[Variable, ...]:
    return tuple(Variable(offset.expression) for offset in formula.offsets)


def _draw(
    variables: Sequence[Variable], tables: Source[Table]
) -> tuple[Source[Evaluated], Sample, Callable[[], tuple[int, int]]]:
    """The last counts the rows and checks them, and so is the first question to ask."""
    rows = evaluate_rows(variables, tables)
    kept = rows.map(lambda part: part.only_kept(part.frame))
    sample = Sample(rows.map(lambda part: part.frame), kept)
    return rows, sample, partial(count_rows, variables, rows)


def _learn_predictors(
    formulas: Mapping[str, Formula],
    plans: Sequence[Plans],
    sample: Sample,
    schema: Table,
    settings: SmoothSettings,
) -> tuple[Predictor, ...]:
    prefixes = [f"{parameter}: " if j else "" for j, parameter in enumerate(formulas)]
    predictors: list[Predictor] = []
    terms: list[Term] = []
    for prefix, formula, own_plans in zip(prefixes, formulas.values(), plans, strict=True):
        own = [intercept().made_by("", prefix)] * formula.intercept
        own += _learn_terms(own_plans, sample, prefix, [*terms, *own])
        check_predictor(own, sample, formula)
        tell_ordered_curves(formula, schema)
        random = [plan for _, plan in own_plans if isinstance(plan, RandomPlan)]
        tell_guessed_groups(random)
        for plan in random:
            note_possible_ids(plan, sample)
        warn_of_distant_origins(own, sample)
        tell_guessed_ids([plan for _, plan in own_plans])
        terms += own
    terms = with_model_sp(terms, settings.sp) if settings.sp else terms
    for prefix, (parameter, formula) in zip(prefixes, formulas.items(), strict=True):
        own = [term for term in terms if term.prefix == prefix]
        predictors += [Predictor(parameter, in_order(own, largest_random(own)), _offsets(formula))]
    check_names(terms, settings)
    return tuple(predictors)


def _learn_terms(plans: Plans, sample: Sample, prefix: str, before: list[Term]) -> list[Term]:
    """The costly bases come last, so that a model which is too large is refused before them."""
    by_cost = sorted(plans, key=lambda pair: pair[1].least_size)
    n_other = sum(plan.least_size for _, plan in plans)
    if len(plans) > 1:  # one term has a better message of its own
        require_room(before, n_other, at_least=True)
    smooths = [plan for _, plan in plans if isinstance(plan, SmoothPlan)]
    sample.sort_ahead(distinct(variable for plan in smooths for variable in plan.knotted))
    terms: list[Term] = []
    learned = sample.kept.ask_each(lambda plan: plan.learn(sample), [plan for _, plan in by_cost])
    for (source, plan), made in zip(by_cost, learned, strict=True):
        terms += [term.made_by(source.label, prefix) for term in made]
        n_other -= plan.least_size
        require_room([*before, *terms], n_other, at_least=n_other > 0)
    position = {term.label: i for i, (term, _) in enumerate(plans)}
    return sorted(terms, key=lambda term: position[term.source])


def _range(rows: Source[Evaluated], name: str) -> tuple[float, float]:
    return range_of(rows.map(lambda part: every_number(part.column_kept(name), name).ravel()))


def _bent_columns(terms: Sequence[Term]) -> tuple[str, ...]:
    """The columns whose effect beyond the data is an artefact of a basis or a transformation."""
    bent: list[Variable] = []
    for part in (leaf for term in terms for whole in term.parts for leaf in whole.leaves):
        is_cyclic = isinstance(part, Spline) and part.basis.period is not None
        is_plain = isinstance(part, Linear | Signal) and all(
            isinstance(variable.expression, Name) for variable in part.variables
        )
        if not (is_cyclic or is_plain):
            bent += part.variables
    # Bins take in values beyond the range. Any other new value of a category is a new level.
    return columns_of(v for v in bent if v.role == "number" or _is_binned(v))


def _is_binned(variable: Variable) -> bool:
    calls = (node for node in walk(variable.expression) if isinstance(node, Call))
    return variable.role == "category" and any(call.function != "factor" for call in calls)
