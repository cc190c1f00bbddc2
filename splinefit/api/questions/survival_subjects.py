"""From the arguments of ``survival()`` to the rows that it is about."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import given_values
from splinefit.api.inputs import under_own_names
from splinefit.api.questions.populations import Averaging
from splinefit.api.questions.question import read, read_one
from splinefit.api.tables import free_names
from splinefit.data.chunks import split
from splinefit.data.columns import Column, Numbers, Table
from splinefit.data.frames import is_dask, row_index
from splinefit.data.matrices import Matrix
from splinefit.data.source import refuse_dask
from splinefit.designs.design import Predictor, variables_of
from splinefit.designs.marginals import is_factor, stored
from splinefit.errors import SplinefitError, suggestion, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates
from splinefit.prediction.averages.population import Population
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.extrapolation import is_contradictory, warn_of_levels
from splinefit.prediction.grids import cross
from splinefit.prediction.predictions import warn_of_extrapolation
from splinefit.prediction.reference_grid import Axis, ReferenceGrid, joined, terms_for
from splinefit.prediction.survival.curves import Curves
from splinefit.prediction.survival.hazards import (
    follow_up_of,
    varying_time,
)
from splinefit.prediction.survival.measures import SurvivalMeasure
from splinefit.records import record
from splinefit.terms.variables import columns_of, make_frame


@record
class Subjects:
    """The `points` that have a curve each: rows, or values that all of a `population` are given."""

    predictor: Predictor
    points: Table
    shown: list[str]
    varying: list[str]
    """The columns that tell the points apart."""
    along: str = ""
    against: Table | None = None
    compared: str = ""
    population: Population | None = None
    setting: Setting | None = None
    index: "pd.Index[Any] | None" = None

    def pieces(self, curves: Curves, measure: SurvivalMeasure) -> Iterator[Estimates]:
        size = curves.points_at_once
        for start, points in enumerate(split(self.points, size) if self.points.n_rows else ()):
            if self.against is not None:
                other = self.against.take(slice(start * size, (start + 1) * size))
                both = {name: joined(own, other[name]) for name, own in points.columns.items()}
                points = Table(both, 2 * points.n_rows)
            if self.population is None or self.setting is None:
                yield measure.of(curves.of_rows(points))
            else:
                yield measure.of(curves.averaged(points, self.population, self.setting))


def given_rows(model: FittedModel, data: Any, random_effects: bool) -> Subjects:
    if is_dask(data):
        refuse_dask("survival curves")
    predictor = model.predictor if random_effects else model.predictor.of_population()
    variables, time = (*predictor.variables, *model.design.strata), varying_time(model)
    names = [name for name in columns_of(variables) if name != time]
    table = model.design.read(under_own_names(data), names)
    make_frame((own for own in variables if time not in own.columns), table)  # for its refusals
    warn_of_extrapolation(model.design, table)
    shown = [name for name in names if not isinstance(table[name], Matrix)]
    if len(shown) < len(names):
        shown.append(row := free_names(["row"], names)["row"])
        table = table.with_columns({row: Numbers(np.arange(table.n_rows) * 1.0)})
    varying = [name for name in shown if len(np.unique(stored(table[name]))) > 1]
    return Subjects(predictor, table, shown, varying, index=row_index(data))


def named_points(
    model: FittedModel, along: Any, at: Any, by: Any, given: Any, ref: Any, averaging: Averaging
) -> Subjects:
    """Each combination of the named values, with the other columns held or averaged over."""
    if not isinstance(by, Mapping):
        by = dict.fromkeys(by if isinstance(by, list | tuple) else [] if by is None else [by])
    held = given_values(given)
    if along is None and at is not None:
        raise SplinefitError("at= gives the values of along=, such as along='age'. Name that too.")
    varying = [*by, *[along] * (along is not None)]
    grid = _grid(model, [*varying, *held])
    axes, values = grid.axes, dict[str, Column]()
    if along is not None:
        values[along] = axes[along].grid() if at is None else read(model, axes[along], at, "at")
    for name, own in by.items():
        values[name] = axes[name].groups() if own is None else read(model, axes[name], own, "by")
    values |= {name: read_one(model, axes[name], own, "given") for name, own in held.items()}
    compared, reference = _reference(grid, ref, varying)
    if reference is not None and compared != along:
        values[compared] = _other_than(values[compared], reference, compared)
    chosen = {name for name, own in {along: at, **by, **held}.items() if own is not None}
    points = grid.rows(cross(values) if values else Table({}, 1), along=along or "")
    is_possible = ~is_contradictory(grid, points, chosen, compared)
    is_possible &= grid.is_defined(points) | (along in chosen)
    points = points.take(is_possible) if is_possible.any() else points
    grid.require_defined(points)
    against = None if reference is None else grid.moved(points, compared, reference)
    predictor = replace(model.predictor, all_terms=terms_for(model, grid.named))
    shown = list(dict.fromkeys([*varying, *axes]))
    found = Subjects(predictor, points, shown, varying, along or "", against, compared)
    if averaging:
        return _averaged(model, found, Setting.of(grid), averaging)
    warn_of_levels(grid, points, chosen, against)
    return found


def _grid(model: FittedModel, named: list[Any]) -> ReferenceGrid:
    """With axes for the strata, and without the terms that vary with time."""
    time, design = varying_time(model), model.design
    known = [name for name in columns_of(design.variables) if name != time]
    for name in named:
        if name not in known:
            raise SplinefitError(f"The model has no predictor {name!r}. {suggestion(name, known)}")
        if named.count(name) > 1:
            raise SplinefitError(f"{name} is named twice. Put it in along=, by= or given=.")
    terms = terms_for(model, named)
    variables = (*variables_of(terms), *design.offsets, *design.strata)
    axes = {}
    for name in (name for name in known if name in (*named, *columns_of(variables))):
        axis = Axis.of(model, name, terms)
        axes[name] = replace(axis, is_factor=is_factor(name, axis.marginal, variables))
    steady = tuple(term for term in terms if time not in term.data_columns)
    offsets = tuple(own for own in design.offsets if time not in own.columns)
    return ReferenceGrid(model, steady, offsets, axes, frozenset(named))


def _reference(grid: ReferenceGrid, ref: Any, varying: list[str]) -> tuple[str, Column | None]:
    if ref is None:
        return "", None
    named = ref if isinstance(ref, Mapping) else dict.fromkeys(varying[:1], ref)
    if len(named) != 1 or not set(named) <= set(varying):
        raise SplinefitError(
            "ref= is the value with which the others of by= or along= are compared, as in "
            "by='arm', ref='placebo'. To name its column, write ref={'arm': 'placebo'}."
        )
    ((name, value),) = named.items()
    return name, read_one(grid.model, grid.axes[name], value, "ref")


def _other_than(values: Column, reference: Column, name: str) -> Column:
    if not len(others := values.take(stored(values) != stored(reference))):
        raise SplinefitError(f"by= has no value of {name} but the reference. Give another.")
    return others


def _averaged(
    model: FittedModel, found: Subjects, setting: Setting, averaging: Averaging
) -> Subjects:
    if is_dask(averaging.rows):
        refuse_dask("survival curves")
    if averaging.is_of_training and (start := follow_up_of(model).start):
        warn(
            f"The average counts each row of the data, and with {start.label} a person may have "
            "several. If so, give one row for each person, as in average=first_rows."
        )
    imposed = {*setting.moving, varying_time(model)}
    population = averaging.population(model, imposed, columns_of(model.design.strata))
    known = {*population.columns, *imposed}
    terms = tuple(term for term in model.predictor.all_terms if set(term.data_columns) <= known)
    groups = (v.key for t in terms for v in t.variables if set(v.columns) <= set(found.shown))
    return replace(
        found,
        predictor=replace(model.predictor, all_terms=terms),
        shown=[name for name in found.shown if name in setting.imposed],
        population=population,
        setting=replace(setting, movable=setting.movable.union(groups)),
    )
