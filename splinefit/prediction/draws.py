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
from splinefit.prediction.predictions import complete_chunks, link_estimates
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
