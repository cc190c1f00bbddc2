"""Joint posterior draws of the linear predictor, for groups that the fit saw and for new ones."""

import hashlib

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.levels import as_labels
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.formula import evaluate
from splinefit.inference.bands import posterior_draws
from splinefit.prediction.predictions import (
    complete_chunks,
    linear_predictors,
    link_estimates,
)
from splinefit.prediction.predictive import new_group_root
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

MOST_DRAWS = 10_000_000


def link_draws(
    model: FittedModel, predictor: Predictor, table: Table, frame: Table, size: int, seed: int
) -> Floats:
    """A column a draw, with NaN in incomplete rows. A row's draws depend on no other row."""
    drawn = known_group_draws(model, predictor, frame, size, seed)
    if predictor.quantity is None:
        return _with_new_groups(drawn, model, predictor, table, frame, seed)
    # The estimates' errors are linearised, as in the intervals. A new group's effect may be large.
    parts, quantity = model.design.separated(predictor), predictor.quantity
    eta = linear_predictors(model, frame, parts)
    moved = np.repeat(eta[:, :, None], size, axis=2)
    for own, values in zip(parts, moved, strict=True):
        _with_new_groups(values, model, own, table, frame, seed)
    change = quantity.linked(moved.reshape(len(eta), -1)).reshape(drawn.shape)
    return drawn + (change - quantity.linked(eta)[:, None])


def known_group_draws(
    model: FittedModel, predictor: Predictor, frame: Table, size: int, seed: int
) -> Floats:
    """With no effect for a new group. One seed gives the same coefficients in every predictor."""
    drawn, rows = np.full((frame.n_rows, size), np.nan), np.flatnonzero(frame.complete())
    for chunk in complete_chunks(model, frame):
        estimates = link_estimates(model, predictor, chunk)
        eta = posterior_draws(model, estimates, np.random.default_rng(seed), size)
        drawn[rows[: len(eta)]], rows = eta, rows[len(eta) :]
    return drawn


def _with_new_groups(
    drawn: Floats, model: FittedModel, predictor: Predictor, table: Table, frame: Table, seed: int
) -> Floats:
    """Of the predictor's own terms. It adds their effects in place."""
    complete = np.flatnonzero(frame.complete())
    for term in (term for term in predictor.all_terms if term.is_random):
        if len(new := complete[term.is_new(frame.take(complete))]):
            root = new_group_root(model, term, frame.take(new))
            drawn[new] += group_effects(term, root, table.take(new), drawn.shape[1], seed)
    return drawn


def group_effects(term: Term, root: Floats, table: Table, size: int, seed: int) -> Floats:
    """Of new groups. Each has its own stream, seeded by its name.

    A row whose group `table` does not give is a group of its own.
    """

    def noise(name: list[object], shape: tuple[int, ...]) -> Floats:
        digest = hashlib.sha256(repr([term.label, *name]).encode()).digest()
        return np.random.default_rng([seed, int.from_bytes(digest)]).standard_normal(shape)

    effects, is_alone = np.zeros((table.n_rows, size)), np.ones(table.n_rows, dtype=bool)
    if set(columns_of(term.group_variables)) <= set(table.columns):
        labels = [as_labels(evaluate(own.expression, table)) for own in term.group_variables]
        codes = pd.DataFrame(np.transpose([own.codes for own in labels]))
        for rows in codes.groupby(list(codes)).indices.values():
            if all(own.codes[rows[0]] >= 0 for own in labels):
                name: list[object] = [own.levels[own.codes[rows[0]]] for own in labels]
                effects[rows] = root[:, rows].T @ noise(name, (len(root), size))
                is_alone[rows] = False
    for j, own in enumerate(root[:, is_alone]):
        effects[is_alone] += own[:, None] * noise([None, j], (len(own), size))
    return effects
