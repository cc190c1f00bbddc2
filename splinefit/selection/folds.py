"""Prediction error from held-out rows (Hastie, Tibshirani and Friedman 2009, 7.10)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Table
from splinefit.data.source import InMemory, in_memory
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import SplinefitError, counted, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.classes import ClassLikelihood
from splinefit.likelihoods.densities.density import Density
from splinefit.likelihoods.location_scale import GaussianLocationScale
from splinefit.linalg import sums_by
from splinefit.prediction.residuals import fitted_link, leverage
from splinefit.progress import progress
from splinefit.records import record
from splinefit.selection.common_rows import CommonRows
from splinefit.selection.other_rows import predictable, timed_by_position, with_positions

PURPOSE = "cross-validation"
_ALONE = 1e-8
"""A row whose leverage is this near to 1 is all that determines some coefficient."""


def assign_folds(
    units: Integers, n_folds: int | None, rng: np.random.Generator, noun: str
) -> Integers:
    """Each row's fold. The rows of a unit stay together, and with no `n_folds` it is a fold."""
    distinct, codes = np.unique(units, return_inverse=True)
    if len(distinct) < (n_folds or 2):
        remedy = 'Use fewer, or folds="loo".' if len(distinct) > 1 else "At least two are needed."
        wanted = "cross-validation" if n_folds is None else f"{n_folds:,} folds"
        raise SplinefitError(f"{counted(len(distinct), noun)} cannot make {wanted}. {remedy}")
    if n_folds is None:
        return codes
    return (rng.permutation(len(distinct)) % n_folds)[codes]


def forward_folds(times: Floats, n_folds: int) -> Integers:
    """Each row's fold, in the order of time. The earliest rows, which are only fitted, get -1."""
    distinct, codes = np.unique(times, return_inverse=True)
    if len(distinct) <= n_folds:
        raise SplinefitError(
            f"{counted(len(distinct), 'time')} cannot make {n_folds:,} folds and a stretch before "
            "them. Use fewer folds."
        )
    return codes * (n_folds + 1) // len(distinct) - 1


def observed_frame(model: FittedModel) -> Table:
    return in_memory(model.rows_for(PURPOSE).frames, PURPOSE)


def scoring_model(models: Sequence[FittedModel]) -> Likelihood | None:
    """Deviances at different shapes are in different units, so the best model's serves for all."""
    if needs_densities(models):
        return None
    if not models[0].likelihood.has_extra:
        return models[0].likelihood
    return min(models, key=information_criterion).likelihood


def needs_densities(models: Sequence[FittedModel]) -> bool:
    """A deviance measures the mean alone, and in units that a fitted spread would set.

    That of classes needs each fold's own cuts, or all its linear predictors.
    """
    kinds = Density | GaussianLocationScale | ClassLikelihood
    return any(isinstance(model.likelihood, kinds) for model in models)


def has_closed_form(model: FittedModel) -> bool:
    """Whether it is penalized least squares, whose leave-one-out residual is e / (1 - h)."""
    is_plain = not (model.is_backfitted or model.has_shapes or model.correlation)
    return model.likelihood.is_linear and is_plain


@record
class HeldOut:
    """Each row's linear predictor from the other folds, or NaN if they cannot give one."""

    eta: Floats
    causes: tuple[str, ...] = ()
    n_unsettled: int = 0
    trials: tuple[FittedModel, ...] = ()
    """The fit without each fold, if the likelihood couples the rows."""


def held_out(
    models: Sequence[FittedModel],
    rows: CommonRows,
    counts: Booleans,
    folds: Integers,
    *,
    shortcut: bool,
    forward: bool,
) -> list[HeldOut]:
    """`counts` marks, of the common rows, those that have weight. Each of them has a fold.

    Going `forward`, a fold is predicted from those before it, and otherwise from all the others.
    """
    part = in_memory(rows.rows, PURPOSE)
    table = part.only_kept(with_positions(models[0], part)).take(counts)
    observed = observed_frame(models[0]).take(counts) if needs_densities(models) else None
    is_closed = [shortcut and observed is None and has_closed_form(model) for model in models]
    n_fits = is_closed.count(False) * (int(folds.max()) + 1)
    with progress("Cross-validating", "fits", n_fits) as advance:
        return [
            _by_leverage(model, counts)
            if closed
            else _refitted(model, rows, table, folds, advance, observed, forward=forward)
            for model, closed in zip(models, is_closed, strict=True)
        ]


def _by_leverage(model: FittedModel, counts: Booleans) -> HeldOut:
    frame = observed_frame(model).take(counts)
    y, rest = y_of(frame), 1 - leverage(model, frame)
    eta = y - (y - fitted_link(model, frame)[0]) / np.where(rest > _ALONE, rest, np.nan)
    cause = f"a leverage of 1 in {model.specification.formula.text}"
    return HeldOut(eta, (cause,) if np.isnan(eta).any() else ())


def _refitted(
    model: FittedModel,
    rows: CommonRows,
    table: Table,
    folds: Integers,
    advance: Callable[[], None],
    observed: Table | None,
    *,
    forward: bool,
) -> HeldOut:
    """With the `observed` responses, it gives their log densities in place of the predictor."""
    specification = timed_by_position(rows.with_response(model.specification))
    table = table.only(specification.columns)
    eta, causes, n_unsettled = np.full(table.n_rows, np.nan), [], 0
    trials = []
    for fold in range(int(folds.max()) + 1):
        is_held, is_fitted = folds == fold, folds < fold if forward else folds != fold
        try:
            trial = rows.fit_model(specification, InMemory(table.take(is_fitted)), warn=False)
            if observed is None:
                eta[is_held], unseen = _predict(trial, table.take(is_held))
            else:
                eta[is_held], unseen = _densities(
                    trial, table.take(is_held), observed.take(is_held)
                )
        except SplinefitError as error:
            raise SplinefitError(
                f"{specification.formula.text} fits all the rows, but not those "
                f"{'before' if forward else 'left when'} fold {fold + 1}"
                f"{'' if forward else ' is held out'}. {error}"
            ) from None
        causes += unseen
        n_unsettled += not trial.converged
        trials += [replace(trial, training=None)] * trial.likelihood.couples_rows
        advance()
    return HeldOut(eta, tuple(causes), n_unsettled, tuple(trials))


def _predict(model: FittedModel, table: Table) -> tuple[Floats, list[str]]:
    """NaN in the rows that cannot be predicted, with the causes."""
    known, frame, causes = predictable(model, table)
    eta = np.full(table.n_rows, np.nan)
    eta[known] = fitted_link(model, frame)[0]
    return eta, [f"{cause} in one fold only" for cause in causes]


def _densities(model: FittedModel, table: Table, observed: Table) -> tuple[Floats, list[str]]:
    """Their logs, at the fold's own estimates, and for each unit of a row's weight."""
    known, frame, causes = predictable(model, table)
    found, observed = np.full(table.n_rows, np.nan), observed.take(known)
    precisions = model.response.precisions(observed)
    y = y_of(observed)
    if model.has_classes:  # a fold that lacks a class numbers the rest anew
        y = model.response.outcomes[0].codes(frame).astype(float)
    at = y, fitted_link(model, frame), precisions, model.scale
    logs = model.likelihood.log_density(*at)
    found[known] = np.where(np.isnan(logs), -np.inf, logs) / precisions
    return found, [f"{cause} in one fold only" for cause in causes]


def scored_rows(results: Sequence[HeldOut], folds: Integers) -> Booleans:
    """The rows that every model predicts. Errors over different rows could not be compared."""
    scored = np.isnan([result.eta for result in results]).sum(axis=0) == 0
    is_held = folds >= 0
    causes = list(dict.fromkeys(cause for result in results for cause in result.causes))
    if not scored[is_held].all():
        finding = (
            f"{counted(int(np.sum(is_held & ~scored)), 'row')} of {is_held.sum():,} cannot be "
            f"predicted from the other folds, because of {listing(causes, 3)}."
        )
        remedy = 'Merge rare levels or bins, or use a random effect, s(g, bs="re").'
        if scored[is_held].mean() < 0.5 or len(np.unique(folds[scored])) < 2:
            raise SplinefitError(f"{finding} {remedy}")
        warn(f"{finding} Every formula's error leaves such rows out. {remedy}")
    return scored


def mean_deviance(
    likelihood: Likelihood | None, frame: Table, eta: Floats, folds: Integers
) -> tuple[float, float]:
    """The weighted mean, and its standard error from the spread of the folds' own means."""
    weights = weights_of(frame)
    if likelihood is None:  # eta holds log densities
        deviances: Floats = -2 * weights * eta
    else:
        deviances = likelihood.deviance_rows(y_of(frame), eta[None], weights)
    count = int(folds.max()) + 1
    return mean_over_folds(sums_by(folds, deviances, count), sums_by(folds, weights, count))


def mean_over_folds(totals: Floats, sizes: Floats) -> tuple[float, float]:
    if not math.isfinite(error := float(totals.sum() / sizes.sum())):
        return math.inf, math.nan
    sizes, totals = sizes[sizes > 0], totals[sizes > 0]
    variance = np.average((totals / sizes - error) ** 2, weights=sizes)
    return error, math.sqrt(variance / (len(sizes) - 1))


def warn_of_folds(formulas: Sequence[str], results: Sequence[HeldOut], errors: Floats) -> None:
    """One warning of each kind, however many folds and formulas it concerns."""
    findings = {
        "reached no optimum in some folds, as when the classes are separated": [
            result.n_unsettled > 0 for result in results
        ],
        "predicted a mean that the family cannot have, so the error is infinite. A link such as "
        '"log" prevents that': list(np.isinf(errors)),
    }
    for finding, concerned in findings.items():
        if names := [text for text, yes in zip(formulas, concerned, strict=True) if yes]:
            warn(f"{listing(names, 3)} {finding}.")
