"""From ``average=`` and ``weights=`` to the rows over which an answer is averaged."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from splinefit.api.inputs import given_column, under_own_names, weights_expression
from splinefit.bases.options import is_number
from splinefit.data.chunks import add
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, is_dask, read_table
from splinefit.data.partitions import Partitioned, Partitions, only_columns
from splinefit.data.source import InMemory, Source, refuse_dask
from splinefit.designs.design import Design, Predictor, variables_of
from splinefit.designs.histories import entries_of
from splinefit.designs.marginals import Marginal
from splinefit.designs.specification import GIVEN_WEIGHTS
from splinefit.errors import SplinefitError, counted, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Name
from splinefit.prediction.averages.population import (
    Population,
    usual_weights,
    weighted,
    weighting_text,
    weights_in,
)
from splinefit.prediction.predictions import warn_of_extrapolation
from splinefit.records import value_record
from splinefit.terms.variables import Variable, columns_of, make_frame


@value_record
class Averaging:
    """The user's options. `rows` is True, False or a table."""

    rows: Any = False
    weights: Any = None

    def __post_init__(self) -> None:
        if not (self._is_flag or isinstance(self.rows, Mapping) or hasattr(self.rows, "columns")):
            raise SplinefitError(
                "average= takes True for the training rows, or a DataFrame of other rows, not "
                f"{type(self.rows).__name__}."
            )
        if self.weights is not None and not self:
            raise SplinefitError("weights= is for the rows of an average. Add average=True.")
        if is_number(self.weights) and not self.weights > 0:
            raise SplinefitError("The weights are all zero or less. For equal ones, use weights=1.")

    @property
    def _is_flag(self) -> bool:
        return isinstance(self.rows, bool | np.bool_)

    @property
    def is_of_training(self) -> bool:
        return self._is_flag and bool(self.rows)

    def __bool__(self) -> bool:
        return not self._is_flag or bool(self.rows)

    def population(
        self, model: FittedModel, imposed: Collection[str], also: Collection[str] = ()
    ) -> Population:
        """Its rows need not have the columns whose values are `imposed`. They `also` need these."""
        if self._is_flag:
            return Population.of_training(model, self._training_weights(model))
        return _given(model, under_own_names(self.rows), self.weights, imposed, also)

    def _training_weights(self, model: FittedModel) -> Variable | None:
        weights, names = self.weights, model.specification.columns
        if weights is None or is_number(weights):
            return usual_weights(model) if weights is None else None
        if isinstance(weights, str) and weights in names:
            return Variable(Name(weights))
        raise SplinefitError(
            f"With average=True, weights= is 1 or a column that the fit has: {listing(names)}. For "
            "other weights give the rows too, as in average=data."
        )


def _given(
    model: FittedModel, data: Any, weights: Any, imposed: Collection[str], also: Collection[str]
) -> Population:
    present = column_names(data)
    names, absent = _needed([model.predictor], present, imposed)
    names += tuple(name for name in also if name not in (*names, *imposed))
    weighting = _weighting(model, data, weights)
    read = partial(_read, model.design, model.marginals, names, weighting)
    parts: Source[Any] = InMemory(data)
    if is_dask(data):
        if any(entry.clock for entry in entries_of(model.design.all_terms)):
            refuse_dask("an average of lags() over other rows than the fit's")
        read(data._meta)  # so that a missing column is refused at once
        wanted = [*names, *(weighting.columns if isinstance(weighting, Variable) else ())]
        parts = Partitioned(Partitions(only_columns(data, wanted)))
    rows = parts.map(read)
    n_rows, n_dropped = rows.reduce(lambda part: (part[0].n_rows, part[1]), add)
    if not n_rows:
        raise SplinefitError(
            "No row of average= has every predictor and a weight above zero. Check those rows."
        )
    if n_dropped:
        warn(f"The average leaves out {counted(n_dropped, 'row')} with a missing value.")
    text = counted(n_rows, "given row")
    text += ", weighted" if isinstance(weighting, Table) else weighting_text(weighting)
    text += f", with no effect of {' or '.join(absent)}" * bool(absent)
    return Population(rows.map(lambda part: part[0]), names, text)


def _needed(
    predictors: Collection[Predictor], present: Collection[str], imposed: Collection[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The columns to read, and the groups that the rows lack, whose random effects are zero."""
    terms = [term for own in predictors for term in own.all_terms]
    groups = columns_of(v for term in terms if term.is_random for v in term.group_variables)
    absent = [name for name in groups if name not in (*present, *imposed)]
    terms = [t for t in terms if not (t.is_random and set(absent) & set(t.data_columns))]
    names = columns_of([*variables_of(terms), *(v for own in predictors for v in own.offsets)])
    return tuple(n for n in names if n not in imposed or (n in groups and n in present)), absent


def _weighting(model: FittedModel, data: Any, weights: Any) -> Variable | Table | None:
    """An expression of the rows, or their given weights. The fit's are used if they are there."""
    if weights is None and (usual := usual_weights(model)):
        if set(usual.columns) <= set(column_names(data)):
            return usual
        if model.specification.sampling.is_survey:
            warn(
                f"The rows of average= lack the survey's weights, {usual.label}, so all count "
                "alike. Give weights=, or weights=1 if that is meant."
            )
    if weights is None or is_number(weights):
        return None
    if isinstance(weights, str):
        return Variable(weights_expression(weights, data, None) or Name(weights))
    if is_dask(data):
        raise SplinefitError("With a Dask DataFrame, weights must be a column's name.")
    column = given_column("weights", weights, data)
    return Table({GIVEN_WEIGHTS: column}, len(column))


def _read(
    design: Design,
    marginals: Mapping[str, Marginal],
    names: tuple[str, ...],
    weighting: Variable | Table | None,
    data: Any,
) -> tuple[Table, int]:
    """The complete rows, and the number of others."""
    table = design.read(data, names)
    frame = make_frame((v for v in design.variables if set(v.columns) <= set(names)), table)
    warn_of_extrapolation(design, table)
    complete = frame.complete()
    if isinstance(weighting, Table):
        weights = weights_in(weighting, Variable(Name(GIVEN_WEIGHTS)))
    else:
        weights = weights_in(read_table(data, weighting.columns if weighting else ()), weighting)
    return weighted(table, weights * complete, marginals), int(np.sum(~complete))
