"""The rows over which an answer is averaged, and how much each counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.levels import as_labels, codes_in
from splinefit.data.source import Source
from splinefit.designs.marginals import Marginal, like, stored
from splinefit.designs.specification import GIVEN_WEIGHTS
from splinefit.designs.training import Evaluated
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Call
from splinefit.records import record
from splinefit.terms.variables import Variable, columns_of

_WEIGHT = "<weight>"
_SAMPLE = 200


@record
class Population:
    """Complete rows of the user's `columns`, with labels coded as in training, and weights."""

    rows: Source[Table]
    columns: tuple[str, ...]
    description: str
    """Such as "the training rows"."""

    @classmethod
    def of_training(cls, model: FittedModel, weights: Variable | None) -> "Population":
        """Those that the fit used."""
        if model.training is None:
            raise SplinefitError(
                "average=True needs the training rows, and this model was saved without them. "
                "Give the rows, as in average=data, or save it with rows=True."
            )
        names, response = columns_of(model.design.variables), model.response
        marginals, prior = model.marginals, response.weights

        def of_part(part: Evaluated) -> Table:
            table = part.only_kept(part.table)
            counts = weights_in(table, weights) * (weights_in(table, prior) > 0)
            return weighted(table.only(names), counts, marginals)

        return cls(
            model.training.rows.map(of_part), names, "the training rows" + weighting_text(weights)
        )

    def sample(self, names: Sequence[str]) -> Table:
        """A row for each combination of these columns, or for some if there are very many.

        Those with the least hashes are kept, so the rows' order and partitions do not matter.
        """
        distinct = partial(_least_hashed, names=names)
        return self.rows.reduce(distinct, lambda first, second: distinct(_stacked(first, second)))


def weights_of_rows(table: Table) -> Floats:
    return stored(table[_WEIGHT])


def usual_weights(model: FittedModel) -> Variable | None:
    """How many a row stands for. Sampling weights, repeats and trials count; precisions do not."""
    response, has_trials = model.response, model.family.takes_trials
    weights = response.weights if has_trials or response.weights_repeat_rows else None
    if not (has_trials and len(response.outcomes) == 2):
        return weights
    trials = Call("+", tuple(own.expression for own in response.outcomes), label="the trials")
    if weights is None:
        return Variable(trials)
    return Variable(Call("*", (trials, weights.expression), label="the trials and their weights"))


def weighting_text(weights: Variable | None) -> str:
    if weights is None:
        return ""
    return ", weighted" + f" by {weights.label}" * (GIVEN_WEIGHTS not in weights.columns)


def weights_in(table: Table, weights: Variable | None) -> Floats:
    """A missing one is zero."""
    if weights is None:
        return np.ones(table.n_rows)
    values = stored(weights.read(table))
    if ((values < 0) | np.isinf(values)).any():
        raise SplinefitError("Some weights are negative or infinite. Correct those rows.")
    return np.nan_to_num(values)


def weighted(table: Table, weights: Floats, marginals: Mapping[str, Marginal]) -> Table:
    """As a part of a population, without the rows that have no weight."""
    columns = {name: _coded(own, marginals[name].values) for name, own in table.columns.items()}
    table = Table({**columns, _WEIGHT: Numbers(weights)}, table.n_rows)
    return table if (weights > 0).all() else table.take(weights > 0)


def _coded(column: Column, known: Column) -> Column:
    """Levels that training did not have, such as new groups, come after its own."""
    if not isinstance(known, Labels):
        return column
    labels = as_labels(column)
    each = replace(labels, codes=np.arange(len(labels.levels)))
    is_new = codes_in(each, known.levels, "", unseen=-1) < 0
    levels = (*known.levels, *(labels.levels[i] for i in np.flatnonzero(is_new)))
    return replace(known, codes=codes_in(labels, levels, ""), levels=levels)


def _least_hashed(table: Table, names: Sequence[str]) -> Table:
    hashes = np.zeros(table.n_rows, dtype=np.uint64)
    for name in names:
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(stored(table[name])))
    _, firsts, positions = np.unique(hashes, return_index=True, return_inverse=True)
    weights = np.bincount(positions, weights_of_rows(table))[:_SAMPLE].astype(float)
    kept = table.take(firsts[:_SAMPLE])
    return kept.with_columns({_WEIGHT: Numbers(weights)})


def _stacked(first: Table, second: Table) -> Table:
    """A matrix or a lagged column becomes its plain values, which serve a sample."""

    def both(top: Column, bottom: Column) -> Column:
        if isinstance(top, Labels) and isinstance(bottom, Labels):
            levels = tuple(dict.fromkeys([*top.levels, *bottom.levels]))
            codes = np.append(top.codes, codes_in(bottom, levels, ""))
            return replace(top, codes=codes, levels=levels)
        return like(top, np.append(stored(top), stored(bottom)))

    columns = {name: both(own, second[name]) for name, own in first.columns.items()}
    return Table(columns, first.n_rows + second.n_rows)
