"""From the data, weights and points that users pass to tables of typed columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.data.columns import Column, Table
from splinefit.data.frames import (
    column_names,
    has_index,
    is_dask,
    read_column,
    read_table,
    row_index,
)
from splinefit.data.partitions import only_columns, partitioned_tables
from splinefit.data.series import only_column
from splinefit.data.source import InMemory, Source
from splinefit.designs.design import Design, Predictor, variables_of
from splinefit.designs.specification import GIVEN_WEIGHTS
from splinefit.designs.survival.episodes import varying_columns, with_varying_columns
from splinefit.errors import SplinefitError, counted, listing
from splinefit.fitting.model import FittedModel
from splinefit.formula import parse_expression
from splinefit.formula.syntax import Expression, Name
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of, make_frame


def weights_expression(
    weights: object, data: object, context: Mapping[str, object] | None
) -> Expression | None:
    """From a column's name, an expression of columns, or values."""
    if not isinstance(weights, str):
        return None if weights is None else Name(GIVEN_WEIGHTS)
    names = column_names(data)
    return Name(weights) if weights in names else parse_expression(weights, names, context)


def training_source(
    data: Any, names: Iterable[str], weights: Any = None
) -> tuple[Source[Table], "pd.Index[Any] | None"]:
    """These columns of any data, and the index of the rows if they are in memory."""
    if not is_dask(data):
        return InMemory(training_table(data, names, weights)), row_index(data)
    names = list(names)
    if not (weights is None or isinstance(weights, str)):
        if not hasattr(weights, "map_partitions"):
            raise SplinefitError(
                "With a Dask DataFrame, weights must be a column's name, an expression of columns "
                f"or a Dask Series, not {type(weights).__name__}."
            )
        data = _with_weights(only_columns(data, names), weights)
    return partitioned_tables(data, names), None


def _with_weights(frame: Any, weights: Any) -> Any:
    """Dask's own ``assign`` would match labels, which often start again in each partition."""
    mismatch = (
        "weights is a Dask Series whose partitions do not hold the same rows as the data's. Keep "
        "the weights in a column of the data, and give its name."
    )

    def joined(part: pd.DataFrame, own: "pd.Series[Any]") -> pd.DataFrame:
        if not part.index.equals(own.index):
            raise SplinefitError(mismatch)
        return part.assign(**{GIVEN_WEIGHTS: own.array})

    if frame.npartitions != weights.npartitions:
        raise SplinefitError(mismatch)
    meta = frame._meta.assign(**{GIVEN_WEIGHTS: weights._meta.array})
    return frame.map_partitions(joined, weights, meta=meta, align_dataframes=False)


def training_table(data: object, names: Iterable[str], weights: object = None) -> Table:
    """A copy of these columns, so that a fit stays as it is when the user's data change."""
    are_given = not (weights is None or isinstance(weights, str))
    names = [name for name in names if not (are_given and name == GIVEN_WEIGHTS)]
    table = read_table(data, names, matrices=True)
    columns = dict(table.columns)
    if are_given:
        columns[GIVEN_WEIGHTS] = given_column("weights", weights, data)
    return Table({name: column.owned() for name, column in columns.items()}, table.n_rows)


def given_column(option: str, values: Any, data: object) -> Column:
    """A value for each row, matched by label if both have an index, or else by position."""
    index, values = row_index(data), only_column(values)
    if isinstance(values, pd.Series) and has_index(data) and not values.index.equals(index):
        if not (values.index.is_unique and index.isin(values.index).all()):
            raise SplinefitError(
                f"{option} is a Series whose index does not match that of the data. Give it the "
                "same index, or match the rows by position with .to_numpy()."
            )
        values = values.reindex(index)
    is_list = isinstance(values, list | tuple)  # whose items may differ in length
    if (shape := (len(values),) if is_list else np.shape(values)) != (len(index),):
        raise SplinefitError(
            f"{option} must be a column's name, or one value for each of "
            f"{counted(len(index), 'row')}, but its shape is {shape}."
        )
    return read_column(values, option)


def require_complete(option: str, column: Column) -> Column:
    if n_missing := int(column.missing().sum()):
        raise SplinefitError(
            f"{option} is missing in {counted(n_missing, 'row')}. Fill it in, or drop those rows."
        )
    return column


def as_points(at: Any, names: Sequence[str]) -> Any:
    """`at` as a table of these columns. If there is only one, it may be that column's values."""
    if isinstance(at, Mapping) or hasattr(at, "columns"):
        return at
    if len(names) != 1:
        raise SplinefitError(f"at= must be a table of {listing(names)}.")
    return {names[0]: at}


def table_at(design: Design, at: Any) -> tuple[Table, "pd.Index[Any]"]:
    """The points at which to evaluate all the terms, and their index."""
    names = columns_of(variables_of(design.all_terms))
    at = as_points(at, names)
    table = design.read(at, names)
    prediction.warn_of_extrapolation(design, table)
    return table, row_index(at)


def new_responses(model: FittedModel, data: Any) -> Table:
    """The response in rows that were not fitted, weighted only by any trials."""
    outcomes = model.response.outcomes
    if (follow_up := model.response.follow_up) is not None:
        outcomes += follow_up.variables
    frame = make_frame(outcomes, model.design.read(data, columns_of(outcomes)))
    if names := varying_columns(model.design, model.response):
        table = model.design.read(data, names)
        frame = with_varying_columns(model.design, model.response, table, frame)
    return replace(model.response, weights=None).observe(frame)


def under_own_names(data: Any) -> Any:
    """An answer's table, with the names that its variables gave up to results such as estimate."""
    recipe = plots.recipe_if_any(data)
    shown = recipe.variables.items() if recipe else ()
    renamed = {name: data[own] for name, own in shown if name != own and own in data}
    return data.assign(**renamed) if renamed else data


def left_out_of(model: FittedModel, data: Any) -> list[Term]:
    """The random effects that are zero in an answer's table, unless their groups were added."""
    if (recipe := plots.recipe_if_any(data)) is None:
        return []
    added = set(data.columns) - set(recipe.variables.values())

    def has_groups(term: Term) -> bool:
        columns = set(term.data_columns)
        return columns <= set(data.columns) and bool(columns & added)

    return [t for t in model.predictor.terms if t.label in recipe.left_out and not has_groups(t)]


def new_rows(
    model: FittedModel,
    data: Any,
    random_effects: bool,
    *,
    observed: bool = False,
    without: Collection[Term] = (),
    exclude: object = None,
) -> tuple[Table, list[Predictor]]:
    """The frame and the linear predictor of a parameter. A new observation needs all of them."""
    predictors = list(model.design.predictors) if observed else [model.predictor]
    if not random_effects:
        predictors = [predictor.of_population() for predictor in predictors]
    predictors = [own.without(without) for own in predictors]
    predictors = prediction.excluding(model, predictors, exclude)
    variables = [variable for predictor in predictors for variable in predictor.variables]
    variables += prediction.new_group_variables(model) if observed else ()
    try:
        frame = prediction.new_frame(model.design, under_own_names(data), variables)
    except SplinefitError:
        _require_groups(predictors, column_names(data))
        raise
    return prediction.only_estimable(model, predictors, frame), predictors


def _require_groups(predictors: list[Predictor], present: Sequence[str]) -> None:
    """Columns that only the random effects need have a remedy of their own."""
    fixed = columns_of(v for own in predictors for v in own.of_population().variables)
    used = columns_of(v for own in predictors for v in own.variables)
    absent = [name for name in used if name not in present]
    if absent and set(absent).isdisjoint(fixed):
        raise SplinefitError(
            f"The data have no column {absent[0]!r}, which the random effects need. Add it, or "
            "leave them out with random_effects=False."
        ) from None
