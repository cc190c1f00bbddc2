"""Each band's exposure, its rates, and its mean of the exponential of its own terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import add
from splinefit.data.columns import Column, Numbers, Table
from splinefit.designs.marginals import stored
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.training import Evaluated
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates, only_known, scaled
from splinefit.prediction.averages.means import Means, joined_means, means_over
from splinefit.prediction.averages.population import Population, weighted, weights_of_rows
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.predictions import linear_predictor
from splinefit.prediction.ratings.bands import RatingFactor
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_CELL, _OBSERVED, _FITTED = "<cell>", "<observed>", "<fitted>"
_MOST_ROWS = 5000


@record
class Relativities:
    """Of the `cells` of one factor that have some exposure."""

    factor: RatingFactor
    cells: Integers
    totals: Floats
    """Three rows: of the exposure, of the response and of its fitted mean."""
    base: int
    """The position of the cell with which the others are compared."""
    logs: Estimates


def rating_of(
    model: FittedModel,
    factors: Sequence[RatingFactor],
    constants: tuple[Term, ...],
    ref: Mapping[str, Column],
) -> tuple[Estimates, list[Relativities]]:
    """The log of the base rate, and the relativities. The `constants` are terms with no column."""
    population = _exposed(model)
    totals = population.rows.reduce(lambda rows: tuple(_totals(f, rows) for f in factors), add)
    cells = [np.flatnonzero(own[0]) for own in totals]
    if (n_rows := sum(map(len, cells))) > _MOST_ROWS:
        raise too_many_cells(factors[int(np.argmax(list(map(len, cells))))], n_rows, _MOST_ROWS)
    found, bases = [], []
    for i, (factor, own, sums) in enumerate(zip(factors, cells, totals, strict=True)):
        base = _base(factor, own, sums[0, own], ref)
        terms = factor.terms + constants * (i == 0)  # they cancel from all but the base rate
        means = _means(model, replace(factor, terms=terms), own, population)
        each = sparse.eye_array(len(own), format="csr")
        logs = _combined_logs(means, each - each[np.full(len(own), base)])
        found.append(Relativities(factor, own, sums[:, own], base, logs))
        bases.append(means.take(np.array([base])))
    return _combined_logs(joined_means(bases), sparse.csr_array(np.ones((1, len(bases))))), found


def too_many_cells(factor: RatingFactor, count: int, limit: int) -> SplinefitError:
    return SplinefitError(
        f"The rating table would have {count:,} cells, and the limit is {limit:,}. Give fewer "
        f"breaks= of {' or '.join(factor.names)}, or name {factor.terms[-1].label!r} in exclude=."
    )


def _exposed(model: FittedModel) -> Population:
    """The training rows, weighted by exposure: the prior weight times exp of the offset."""
    training, response = model.rows_for("a rating table"), model.response
    predictor, marginals = model.predictor, model.marginals
    names = columns_of(predictor.variables)

    def of_part(part: Evaluated) -> Table:
        table, frame = part.only_kept(part.table), response.observe(part.only_kept(part.frame))
        weights = weights_of(frame) * response.weight_unit
        exposure = weights * np.exp(predictor.offset(frame))
        rows = weighted(table.only(names), exposure, marginals)
        fitted = np.exp(linear_predictor(model, frame, predictor))
        for name, values in ((_OBSERVED, y_of(frame)), (_FITTED, fitted)):
            rows = rows.with_columns({name: Numbers((weights * values)[exposure > 0])})
        return rows

    return Population(training.rows.map(of_part), names, "the exposure")


def _totals(factor: RatingFactor, rows: Table) -> Floats:
    cells, size = factor.cells_of(rows), math.prod(factor.shape)
    summed = weights_of_rows(rows), stored(rows[_OBSERVED]), stored(rows[_FITTED])
    return np.array([np.bincount(cells, own, size) for own in summed], dtype=float)


def _base(
    factor: RatingFactor, cells: Integers, exposure: Floats, ref: Mapping[str, Column]
) -> int:
    """The cell with the most exposure, among those that hold the user's values."""
    for bands, own in zip(factor.bands, np.unravel_index(cells, factor.shape), strict=True):
        if bands.axis.name in ref:
            exposure = exposure * (own == bands.of(ref[bands.axis.name]))
    if not exposure.any():
        raise SplinefitError(
            f"The base that ref= chooses for {' and '.join(factor.names)} has no exposure. Choose "
            "another."
        )
    return int(np.argmax(exposure))


def _means(
    model: FittedModel, factor: RatingFactor, cells: Integers, population: Population
) -> Means:
    def with_cells(rows: Table) -> Table:
        return rows.with_columns({_CELL: Numbers(factor.cells_of(rows).astype(float))})

    return means_over(
        model,
        [replace(model.predictor, all_terms=factor.terms, offsets=())],
        lambda eta: (np.exp(eta[0]), np.exp(eta)),
        replace(population, rows=population.rows.map(with_cells)),
        Setting((_CELL,), (), (), (), frozenset(), {}),
        Table({_CELL: Numbers(cells.astype(float))}, len(cells)),
    )


def _combined_logs(means: Means, weights: sparse.csr_array) -> Estimates:
    """``weights @ log(means)``, or NaN if that would move along the null space."""
    values = means.estimates.values
    logs = replace(scaled(means.estimates, 1 / values), values=np.log(values))
    moves = weights @ (means.along_null_space / values[:, None])
    is_known = (np.abs(moves) <= abs(weights).sum(axis=1)[:, None]).all(axis=1)
    return only_known(logs.combined(weights), is_known)
