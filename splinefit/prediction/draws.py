"""Joint posterior draws of the linear predictor, for groups that the fit saw and for new ones."""

import hashlib

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.levels import as_labels
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.formula import evaluate
from splinefit.inference.bands import posterior_draws
from splinefit.prediction.predictions import complete_chunks, linear_predictor, link_estimates
from splinefit.terms.grouped.random_effects import RandomTerm


def link_draws(
    model: FittedModel, predictor: Predictor, table: Table, frame: Table, size: int, seed: int
) -> Floats:
    """A column a draw, with NaN in incomplete rows. A row's draws depend on no other row."""
    drawn, complete = np.full((frame.n_rows, size), np.nan), frame.complete()
    rows = np.flatnonzero(complete)
    for chunk in complete_chunks(model, frame):
        estimates = link_estimates(model, predictor, chunk)
        eta = posterior_draws(model, estimates, np.random.default_rng(seed), size)
        drawn[rows[: len(eta)]], rows = eta, rows[len(eta) :]
    if predictor.quantity is None:
        return _with_new_groups(drawn, model, predictor, table, frame, seed)
    # The estimates' errors are linearised, as in the intervals. A new group's effect may be large.
    parts, quantity = model.design.separated(predictor), predictor.quantity
    eta = np.array([linear_predictor(model, frame, own) for own in parts])
    moved = np.repeat(eta[:, :, None], size, axis=2)
    for own, values in zip(parts, moved, strict=True):
        _with_new_groups(values, model, own, table, frame, seed)
    change = quantity.linked(moved.reshape(len(eta), -1)).reshape(drawn.shape)
    return drawn + (change - quantity.linked(eta)[:, None])


def _with_new_groups(
    drawn: Floats, model: FittedModel, predictor: Predictor, table: Table, frame: Table, seed: int
) -> Floats:
    """It adds their effects in place."""
    complete, size = frame.complete(), drawn.shape[1]
    for term in (term for term in model.design.random if term in predictor.all_terms):
        new = np.flatnonzero(complete)[term.is_new(frame.take(complete))]
        if len(new):
            drawn[new] += _new_effects(model, term, table.take(new), frame.take(new), size, seed)
    return drawn


def _new_effects(
    model: FittedModel, term: RandomTerm, table: Table, frame: Table, size: int, seed: int
) -> Floats:
    """From the distribution of the groups. Each new one has its own stream, seeded by its name."""
    variances, axes = np.linalg.eigh(term.covariance(model.penalty_parameters_of(term)))
    root = axes * np.sqrt(model.scale * np.maximum(variances, 0))
    # A group's coefficients have the same multipliers whichever group it is.
    known = term.group_points().frame.take(np.zeros(frame.n_rows, dtype=np.intp))
    _, multipliers = term.memberships(Table({**frame.columns, **known.columns}, frame.n_rows))
    labels = [as_labels(evaluate(variable.expression, table)) for variable in term.group_variables]
    members: dict[str, list[int]] = {}
    for row in range(frame.n_rows):
        name = repr([term.label, *(own.levels[own.codes[row]] for own in labels)])
        members.setdefault(name, []).append(row)
    effects = np.empty((frame.n_rows, size))
    for name, rows in members.items():
        rng = np.random.default_rng([seed, int.from_bytes(hashlib.sha256(name.encode()).digest())])
        effects[rows] = multipliers[:, rows].T @ root @ rng.standard_normal((len(root), size))
    return effects
