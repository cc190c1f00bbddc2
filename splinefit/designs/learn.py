"""Learn a formula's design and response from its training data."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from splinefit.data.checks import kind_of, numbers_of
from splinefit.data.columns import Dates, Labels, Numbers, Table
from splinefit.data.source import Source
from splinefit.designs.design import ELIMINATED_FROM, Design
from splinefit.designs.response import (
    Response,
    check_response,
    learn_response,
    learn_weights,
    plan_response,
)
from splinefit.designs.training import Evaluated, choose_rows, freeze_formula, schema_of
from splinefit.errors import SplinefitError, about, suggestion, warn
from splinefit.formula import columns_used, freeze
from splinefit.formula.syntax import Call, Expression, Formula, Name, Term, response_of, walk
from splinefit.likelihoods import Family
from splinefit.terms.limits import MOST_BORDER_CELLS, require_size
from splinefit.terms.parts import Indicators, Linear, Signal, Spline
from splinefit.terms.random_effects import RandomPlan, tell_guessed_groups
from splinefit.terms.registry import Plan, plan_terms
from splinefit.terms.sample import Sample, range_of
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.term import INTERCEPT, Block
from splinefit.terms.variables import Variable, columns_of, distinct


@dataclass(frozen=True, eq=False)
class Training:
    """The rows behind a design. `frames` holds the kept ones, ready for the model matrix."""

    rows: Source[Evaluated]
    frames: Source[Table]
    n_kept: int
    n_dropped: int


Learned: TypeAlias = tuple[Design, Training, Sample]
RightSide: TypeAlias = Callable[[Formula, Source[Table], Table, Sequence[Variable]], Learned]
"""Learns from a frozen formula, the data, their schema, and what else a row needs to be kept."""


def learn_design(formula: Formula, tables: Source[Table], settings: SmoothSettings) -> Design:
    """The right-hand side alone, from the rows that a fit would keep."""
    schema = schema_of(tables)
    observed = [
        Variable(Name(name), "category" if isinstance(schema[name], Labels) else "number")
        for name in (columns_used(formula.response.expression) if formula.response else ())
    ]
    return _learn(freeze_formula(formula, tables), tables, schema, observed, settings)[0]


def learn_model(
    formula: Formula,
    tables: Source[Table],
    settings: SmoothSettings,
    family: Family,
    weights: Expression | None,
) -> tuple[Design, Response, Training]:
    return learn_both_sides(formula, tables, family, weights, partial(_learn, settings=settings))


def learn_both_sides(
    formula: Formula,
    tables: Source[Table],
    family: Family,
    weights: Expression | None,
    right_side: RightSide,
) -> tuple[Design, Response, Training]:
    """The frames then hold the response and the weights too."""
    schema, formula = schema_of(tables), freeze_formula(formula, tables)
    weights = None if weights is None else freeze(weights, tables)
    planned = plan_response(response_of(formula), weights, family, schema)
    design, training, sample = right_side(formula, tables, schema, planned.variables)
    response = learn_response(planned, sample, family)
    frames = sample.encoded([*design.variables, *response.variables]).map(response.observe)
    check_response(response, frames, family)
    return design, learn_weights(response, frames, family), replace(training, frames=frames)


def draw_sample(variables: Sequence[Variable], tables: Source[Table]) -> tuple[Training, Sample]:
    rows, n_kept, n_dropped = choose_rows(variables, tables)
    kept = rows.map(lambda part: part.only_kept(part.frame))
    sample = Sample(rows.map(lambda part: part.frame), kept, n_kept)
    return Training(rows, kept, n_kept, n_dropped), sample


def _learn(
    formula: Formula,
    tables: Source[Table],
    schema: Table,
    also_needed: Sequence[Variable],
    settings: SmoothSettings,
) -> Learned:
    plans = plan_terms(formula, schema, settings)
    blocks = [Block(INTERCEPT, "parametric", "", (), np.ones(1))] if formula.intercept else []
    offsets = tuple(Variable(offset.expression) for offset in formula.offsets)
    inputs = [variable for _, plan in plans for variable in plan.variables]
    training, sample = draw_sample([*also_needed, *inputs, *offsets], tables)
    blocks += _learn_terms(plans, sample, len(blocks))
    _check_blocks(blocks, sample, settings)
    tell_guessed_groups([plan for _, plan in plans if isinstance(plan, RandomPlan)])
    kinds = {name: kind_of(column) for name, column in schema.columns.items()}
    bent = [name for name in _bent_columns(blocks) if isinstance(schema[name], Numbers | Dates)]
    rows = training.rows
    ranges = dict(zip(bent, rows.ask_each(lambda name: _range(rows, name), bent), strict=True))
    return Design(_in_order(blocks), offsets, kinds, ranges), training, sample


def _learn_terms(plans: Sequence[tuple[Term, Plan]], sample: Sample, n_before: int) -> list[Block]:
    """The costly bases come last, so that a model which is too large is refused before them."""
    by_cost = sorted(plans, key=lambda pair: pair[1].least_size)
    n_other = n_before + sum(plan.least_size for _, plan in plans)
    if len(plans) > 1:  # one term has a better message of its own
        _require_room([], n_other, at_least=True)
    smooths = [plan for _, plan in plans if isinstance(plan, SmoothPlan)]
    sample.sort_ahead(distinct(variable for plan in smooths for variable in plan.knotted))
    blocks: list[Block] = []
    learned = sample.kept.ask_each(lambda plan: plan.learn(sample), [plan for _, plan in by_cost])
    for (term, plan), made in zip(by_cost, learned, strict=True):
        blocks += [block.made_by(term.label) for block in made]
        n_other -= plan.least_size
        _require_room(blocks, n_other, at_least=n_other > n_before)
    position = {term.label: i for i, (term, _) in enumerate(plans)}
    return sorted(blocks, key=lambda block: position[block.term])


def _range(rows: Source[Evaluated], name: str) -> tuple[float, float]:
    return range_of(rows.map(lambda part: numbers_of(part.column_kept(name), name)))


def _largest_random(blocks: Sequence[Block]) -> Block | None:
    large = [block for block in blocks if block.kind == "random" and block.size >= ELIMINATED_FROM]
    return max(large, key=lambda block: block.size, default=None)


def _in_order(blocks: Sequence[Block]) -> tuple[Block, ...]:
    last = _largest_random(blocks)
    return tuple(sorted(blocks, key=lambda block: (block.kind != "parametric", block is last)))


def _require_room(blocks: Sequence[Block], n_other: int, *, at_least: bool) -> None:
    last = _largest_random(blocks)
    n_corner = n_other + sum(block.size for block in blocks if block is not last)
    with about("The model"):
        remedy = "Use fewer or smaller terms. One random effect is not counted."
        require_size(n_corner, remedy, at_least=at_least)
    if last is not None and last.size * n_corner > MOST_BORDER_CELLS:
        raise SplinefitError(
            f"{last.label} has {last.size:,} coefficients beside {n_corner:,} others, and the "
            f"limit of their product is {MOST_BORDER_CELLS:,}. Use fewer or smaller terms."
        )


def _check_blocks(blocks: Sequence[Block], sample: Sample, settings: SmoothSettings) -> None:
    if not blocks:
        raise SplinefitError("The formula has no terms and no intercept. Add one of them.")
    for label, count in Counter(block.label for block in blocks).items():
        if count > 1:
            raise SplinefitError(
                f"{count} terms have the label {label}. Keep one, or rename or copy the column."
            )
    curves = [part for block in blocks if block.kind == "smooth" for part in block.curves]
    smoothed = {variable.label for part in curves for variable in part.variables}
    for name in settings.knots.keys() - smoothed:
        raise SplinefitError(
            f"knots= names {name!r}, but no smooth does. {suggestion(name, smoothed)}"
        )
    for block in blocks:
        if not blocks[0].parts:
            _refuse_constant(block, sample)
        if block.kind == "smooth" and isinstance(block.by, Indicators):
            _warn_of_missing_main_effect(block.by.variables[0], blocks)
    if all(map(_is_centred, blocks)):
        warn(
            "Every term is centred, so without an intercept their sum is forced to average zero. "
            "Keep the intercept."
        )


def _is_centred(block: Block) -> bool:
    return block.kind == "smooth" and block.by is None and not isinstance(block.parts[0], Signal)


def _refuse_constant(block: Block, sample: Sample) -> None:
    if len(block.parts) == 1 and isinstance(block.parts[0], Linear):
        for variable in block.variables:
            low, high = sample.range(variable)
            if low == high:
                raise SplinefitError(
                    f"{variable.label} is constant (always {low:.10g}) in the rows that are used, "
                    "so it repeats the intercept. Remove the term."
                )


def _warn_of_missing_main_effect(group: Variable, blocks: Sequence[Block]) -> None:
    for block in blocks:
        is_by_level = all(variable.role != "number" for variable in block.variables)
        if is_by_level and set(group.columns) <= set(block.data_columns):
            return
    warn(
        f"Each curve by {group.label} is centred, so without a main effect all its levels are "
        f"forced to share one mean. Add {group.label} to the formula."
    )


def _bent_columns(blocks: Sequence[Block]) -> tuple[str, ...]:
    """The columns whose effect beyond the data is an artefact of a basis or a transformation."""
    bent: list[Variable] = []
    for part in (part for block in blocks for part in block.parts):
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
