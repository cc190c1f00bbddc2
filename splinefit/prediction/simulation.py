"""New responses, with new groups and serial errors drawn as the model says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.prediction.centiles import warn_of_invalid
from splinefit.prediction.classes import drawn_classes
from splinefit.prediction.draws import group_effects, known_group_draws
from splinefit.prediction.prediction_tables import precisions_of
from splinefit.prediction.predictions import linear_predictors
from splinefit.prediction.predictive import is_valid, new_group_root, new_groups

_CELLS = 500_000
_GRID = np.linspace(-5, 5, 200)
_DEGREE = 40
_BISECTIONS = 30
_NOTICEABLE = 0.02


def simulate(
    model: FittedModel,
    predictors: Sequence[Predictor],
    table: Table,
    frame: Table,
    size: int,
    rng: np.random.Generator,
    *,
    is_uncertain: bool,
) -> Floats:
    """A column a draw. `frame` has precisions and any series, and `table` the groups' names."""
    drawn, seed = np.full((frame.n_rows, size), np.nan), int(rng.integers(2**63))
    rows = np.flatnonzero(frame.complete() & (precisions_of(frame) > 0))
    if not len(rows):
        return drawn
    table, frame = table.take(rows), frame.take(rows)
    fitted = linear_predictors(model, frame, predictors)
    eta = np.repeat(fitted[:, :, None], size, axis=2)
    for predictor, own in zip(predictors, eta, strict=True):
        if is_uncertain:
            own[:] = known_group_draws(model, predictor, frame, size, seed)
        for term, is_new in new_groups(model, predictor, frame):
            if is_new.any():
                root = new_group_root(model, term, frame.take(is_new))
                own[is_new] += group_effects(term, root, table.take(is_new), size, seed)
    errors = _serial_errors(model, frame, fitted, size, rng) if model.correlation else None
    precisions, step = precisions_of(frame), max(_CELLS // size, 1)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        normal = None if errors is None else errors[block]
        if is_uncertain and model.has_classes:
            drawn[rows[block]] = drawn_classes(model, eta[:, block], seed, rng)
        else:
            drawn[rows[block]] = _responses(model, eta[:, block], precisions[block], normal, rng)
    warn_of_invalid(model, int(np.isnan(drawn).any(axis=1)[rows].sum()))
    return drawn


@np.errstate(all="ignore")
def _responses(
    model: FittedModel,
    eta: Floats,
    precisions: Floats,
    normal: Floats | None,
    rng: np.random.Generator | None = None,
) -> Floats:
    """`eta` is by predictor, row and draw. They are at the `normal` scores, or else independent."""
    likelihood, shape = model.likelihood, eta.shape[1:]
    eta, precisions = eta.reshape(len(eta), -1), precisions.repeat(shape[1])
    found, valid = np.full(len(precisions), np.nan), is_valid(likelihood, eta)
    rows = eta[:, valid], precisions[valid], model.scale
    if normal is not None:
        found[valid] = likelihood.quantile(special.ndtr(normal.ravel()[valid]), *rows)
    elif rng is not None:
        found[valid] = likelihood.draw(rng, *rows)
    return found.reshape(shape)


def _serial_errors(
    model: FittedModel, frame: Table, eta: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """Standard normal, and stationary from the first row of each series."""
    series, correlation = model.response.series, model.correlation
    assert series is not None
    assert correlation is not None
    order = series.order(frame)
    with np.errstate(all="ignore"):
        gaps = replace(correlation.step, divides_gaps=False).gaps(series.neighbours(frame, order))
    if n_bad := int(np.sum(~(gaps > 0) | ((correlation.rho < 0) & (gaps % 1 != 0)))):
        raise SplinefitError(
            f"In {counted(n_bad, 'row')}, {series.time.label} is the same as in another row of "
            "the series, or a negative rho meets a gap that is not a whole number of steps. Give "
            f"each series one row a time, in steps of {correlation.step.text()}."
        )
    later, earlier = order.rows[order.later], order.rows[order.later - 1]
    carried = correlation.decay.at(gaps)
    if not isinstance(model.family, Gaussian):
        expansions = _expansions(model, eta, precisions_of(frame))
        carried = _normal_correlations(expansions[:, later] * expansions[:, earlier], carried)
    errors = rng.standard_normal((frame.n_rows, size))
    errors[later] *= np.sqrt(1 - carried**2)[:, None]
    for row, before, share in zip(later, earlier, carried, strict=True):
        errors[row] += share * errors[before]
    return errors


def _expansions(model: FittedModel, eta: Floats, precisions: Floats) -> Floats:
    """Of each standardised response in the orthonormal Hermite polynomials of its normal score."""
    shares = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
    norms = np.sqrt(special.factorial(np.arange(_DEGREE + 1)))
    polynomials = np.polynomial.hermite_e.hermevander(_GRID, _DEGREE) / norms

    def of_rows(rows: Integers) -> Floats:
        repeated = np.repeat(eta[:, rows, None], len(_GRID), axis=2)
        y = _responses(model, repeated, precisions[rows], np.tile(_GRID, (len(rows), 1)))
        y = np.nan_to_num(y - (y @ shares)[:, None])
        spread = np.sqrt(y**2 @ shares)
        return (y * shares @ polynomials).T / np.where(spread > 0, spread, np.inf)

    n_blocks = len(precisions) * len(_GRID) // _CELLS + 1
    return np.hstack([*map(of_rows, np.array_split(np.arange(len(precisions)), n_blocks))])


def _normal_correlations(products: Floats, wanted: Floats) -> Floats:
    """Those of normal scores that give their responses the `wanted` correlations.

    By Mehler's formula, that of two responses is a power series in that of their scores, whose
    coefficients are the `products` of their expansions. It rises, so bisection inverts it.
    """
    found = np.zeros(len(wanted))
    for halving in range(1, _BISECTIONS + 1):
        reached = np.polynomial.polynomial.polyval(found, products, tensor=False)
        found += np.sign(wanted - reached) / 2**halving
    if n_short := int(np.sum(np.abs(wanted - reached) > _NOTICEABLE)):
        warn(
            f"In {counted(n_short, 'pair')} of neighbouring rows, no responses with the fitted "
            "means can be as correlated as rho says. They are drawn as nearly so as they can be."
        )
    return found
