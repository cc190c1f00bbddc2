"""The table of the places where a curve, or a contrast, has a given value."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.questions.curves import comparison_label, quantity
from splinefit.api.questions.question import Question
from splinefit.api.tables import described
from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.columns import Column, Table
from splinefit.data.frames import to_pandas
from splinefit.errors import SplinefitError
from splinefit.inference.estimates import Estimates
from splinefit.plots.recipe import Recipe
from splinefit.prediction.contrasts import Measure
from splinefit.prediction.curves.crossings import Crossing, crossings_of
from splinefit.prediction.curves.derivatives import Derivative, require_curve
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.extrapolation import is_extrapolated
from splinefit.records import record

_REVERSED = {"rising": "falling", "falling": "rising", "above": "below", "below": "above", "": ""}


@record
class Target:
    """The user's `values` of something, and the same on the scale of its `estimates`."""

    question: Question
    estimates: Callable[[Table], Estimates]
    values: Floats
    working_values: Floats
    label: str
    is_reversed: bool = False
    """Whether the one scale falls as the other rises, as under the inverse link."""

    @classmethod
    def of_curve(cls, question: Question, values: Any, scale: str) -> "Target":
        model, wanted = question.model, _numbers(values)
        label, estimates = quantity(model, scale), question.reference_grid.estimates
        if scale == "link":
            return cls(question, estimates, wanted, wanted, label)
        with np.errstate(all="ignore"):
            linked = model.link.link(wanted)
            _require(
                wanted, np.isfinite(linked) & np.isclose(model.link.mean(linked), wanted), label
            )
        return cls(question, estimates, wanted, linked, label, not model.link.is_increasing)

    @classmethod
    def of_contrast(
        cls, question: Question, values: Any, reference: Column, measure: Measure
    ) -> "Target":
        name, wanted = question.axis.name, _numbers(values)
        label = comparison_label(measure, name, reference)
        _require(wanted, (wanted > 0) | (not measure.exponentiate), "ratio")
        question = replace(question, compared=name).changing_with(name, measure.working_scale)
        grid = question.reference_grid
        grid.require_defined(grid.moved(question.rows, name, reference))
        estimates = partial(grid.differences, name=name, reference=reference)
        return cls(question, estimates, wanted, measure.to_working_scale(wanted), label)


def _numbers(values: Any) -> Floats:
    listed = np.asarray(values, dtype=object).ravel().tolist()
    if not (listed and all(map(is_number, listed))):
        raise SplinefitError(
            f"value takes a height of the curve or a list of them, such as 0.5, not {values!r}."
        )
    return np.array(listed, dtype=float)


def _require(values: Floats, are_possible: np.ndarray, what: str) -> None:
    if not are_possible.all():
        raise SplinefitError(
            f"The {what} cannot reach {values[~are_possible][0]:g} in this model. Give a value "
            "inside its range, and a percentage as a fraction."
        )


def crossing_table(target: Target, ends: tuple[float, float], *, is_cycle: bool) -> pd.DataFrame:
    question = target.question
    axis, grid = question.axis, question.reference_grid
    require_curve(grid, axis, question.rows, "crossing")
    groups = question.rows_at(axis.typical())
    of, values, found = zip(*_crossings(target, groups, ends, is_cycle), strict=True)
    places, lows, highs, errors = (
        np.array([getattr(own, field) for own in found])
        for field in ("estimate", "conf_low", "conf_high", "curve_error")
    )
    rows, is_found = groups.take(np.array(of)), ~np.isnan(places)
    rows = rows.with_columns({axis.name: axis.marginal.like(places)})
    slopes, are_outside = np.full(len(places), np.nan), np.zeros(len(places), dtype=bool)
    if is_found.any():
        slopes[is_found] = Derivative(grid, axis, 1).estimates(rows.take(is_found)).values
        are_outside[is_found] = is_extrapolated(grid, rows.take(is_found))
    warn_of_inestimable(sum(not own.direction for own in found))

    def shown(x: Floats) -> Any:
        return to_pandas(axis.marginal.like(np.where(np.isfinite(x), x, np.nan)))

    with np.errstate(divide="ignore", invalid="ignore"):
        results = {
            "value": values,
            "estimate": shown(places),
            "std_error": errors / np.abs(slopes),
            "conf_low": shown(lows),
            "conf_high": shown(highs),
            "direction": [own.direction for own in found],
            "note": ["; ".join(_notes(*pair)) for pair in zip(found, are_outside, strict=True)],
        }
    table, names = question.table(rows, list(question.groups), results, {})
    recipe = Recipe(
        "effect",
        ["value"],
        question.model.label_of(axis.name),
        by=[names[name] for name in question.groups],
        title=question.title(rows),
        band=question.band.label,
        x_label=target.label,
        variables=names,
    )
    if table.duplicated(["value", *recipe.by]).any():
        recipe = replace(recipe, by=[*recipe.by, "direction"])
    return described(table, recipe.for_model(question.model))


def _crossings(
    target: Target, groups: Table, ends: tuple[float, float], is_cycle: bool
) -> Iterator[tuple[int, float, Crossing]]:
    """With the position of each one's group, and its value."""
    question, (low, high) = target.question, ends
    axis, multipliers = question.axis, question.band.multipliers(question.model, list)
    grid = axis.search_grid(low, high)
    if is_cycle:  # an interval may run on into the next cycle
        grid = np.concatenate([grid[:-1] - (high - low), grid, grid[1:] + (high - low)])

    def curve(group: Table, x: Floats) -> Estimates:
        return target.estimates(axis.through(group, x))

    for i, group in enumerate(groups.each_row()):
        along = partial(curve, group)
        each = crossings_of(along, grid, target.working_values, multipliers)
        for value, crossings in zip(target.values.tolist(), each, strict=True):
            for own in crossings:
                if is_cycle and (own.estimate < low or own.estimate >= high):
                    continue
                if is_cycle and np.isnan(own.estimate):  # its limits span several cycles
                    own = replace(
                        own, conf_low=own.conf_low - np.inf, conf_high=own.conf_high + np.inf
                    )
                direction = _REVERSED[own.direction] if target.is_reversed else own.direction
                yield i, value, replace(own, direction=direction)


def _notes(crossing: Crossing, is_outside: bool) -> Iterator[str]:
    if not crossing.direction:
        yield "not estimable"
    elif np.isnan(crossing.estimate):
        is_possible = not np.isnan(crossing.conf_low)
        yield f"the curve stays {crossing.direction}" + ", but its band does not" * is_possible
    elif np.isinf([crossing.conf_low, crossing.conf_high]).any():
        yield "the interval runs past the edge: widen within="
    if np.isnan(crossing.curve_error) and not np.isnan(crossing.estimate):
        yield "at a jump"
    if crossing.is_possible_elsewhere:
        yield "the band also holds the value elsewhere"
    if is_outside:
        yield "extrapolated"
