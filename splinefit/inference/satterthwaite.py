"""The denominator df of t and F, where the variances of random effects were estimated.

What differs only between groups is known about as well as the groups are many, whatever the rows.
Satterthwaite (1946) gives an estimated variance v the df 2 / var(log v), and Giesbrecht and Burns
(1985, Biometrics 41, 477-486) find that by the delta method, from the curvature of REML or ML.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers
from splinefit.fitting.model import FittedModel
from splinefit.fitting.posterior import Posterior
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.estimates import Estimates
from splinefit.inference.variance_components import scale_df, scale_slopes
from splinefit.linalg import BlockDiagonal, row_dots
from splinefit.records import record

_NEGLIGIBLE = 0.002
"""A rise in 1 / df that widens a 95% interval by 0.25%. Below it the residual df stay, as in R."""
_FLAT = 1e-3
"""A curvature below this is that of a variance at the edge of its range, which no longer acts."""


@record
class _VarianceErrors:
    """How the covariance moves with each independent error of the random effects' parameters."""

    penalties: list[BlockDiagonal]
    """The changes in S."""
    scales: Floats
    """The changes in the log of the scale, which was profiled out."""
    axes: Floats
    """Orthonormal, and they span the rows of the covariance's root for the other terms."""
    along_axes: Floats
    """The changes in the covariance along them, where it is the identity."""


_KNOWN: WeakKeyDictionary[Posterior, _VarianceErrors | None] = WeakKeyDictionary()


def has_own_df(model: FittedModel) -> bool:
    """Whether some estimates have fewer df than the residuals."""
    return _errors_of(model) is not None


def row_df(model: FittedModel, estimates: Estimates) -> Floats | float | None:
    """Of each estimate, or one value for them all."""
    if (errors := _errors_of(model)) is None:
        return model.test_df
    sds = estimates.std_errors()
    along = estimates.root @ errors.axes / np.where(sds > 0, sds, np.inf)[:, None]
    rest = 1 - row_dots(along, along)  # of a group's own effects, which follow the scale
    pairs = zip(errors.along_axes, errors.scales, strict=True)
    slopes = [row_dots(along @ change, along) + rest * scale for change, scale in pairs]
    return _df(model, np.sum(np.square(slopes), axis=0))


def summed_df(model: FittedModel, estimates: Estimates, shares: Floats) -> Floats:
    """Of variances whose `shares` are as well known as the estimates', the rest as the scale."""
    inverse = 1 / model.df_resid
    return 1 / (inverse + shares**2 * (1 / np.asarray(row_df(model, estimates)) - inverse))


def coefficient_df(model: FittedModel, at: Integers) -> Floats | float | None:
    """Of the coefficients at these positions. Those of random effects have the residual df."""
    if not has_own_df(model):
        return model.test_df
    df, fixed = np.full(model.design.size, model.test_df), _fixed(model)
    df[fixed] = row_df(
        model, Estimates(model.posterior.coefficients[fixed], model.covariance.rows(fixed))
    )
    return df[at]


def fewest_df(model: FittedModel, pieces: Iterable[Estimates]) -> float | None:
    """For what must hold at all these estimates."""
    if not has_own_df(model):
        return model.test_df
    each = (np.asarray(row_df(model, piece)).min(initial=model.df_resid) for piece in pieces)
    return float(min(each, default=model.df_resid))


def joint_df(model: FittedModel, root: Floats) -> float | None:
    """For the F test of estimates that have these rows of the covariance's root.

    They give the statistic its mean, to the order of Kenward and Roger (1997, Biometrics 53,
    983-997). That is exact in a balanced design, and does not depend on how a factor is coded.
    """
    if (errors := _errors_of(model)) is None or not len(root):
        return model.test_df
    along = np.linalg.qr((root @ errors.axes).T)[0]
    return _joint_df(model, along.T @ errors.along_axes @ along)


def score_df(model: FittedModel, adjusted: Floats, weights: Floats) -> float | None:
    """The same for combinations of a `Score`'s values, which the `weights` give unit variance."""
    if (errors := _errors_of(model)) is None:
        return model.test_df
    return _joint_df(model, _changes(errors.penalties, errors.scales, adjusted @ weights))


def _joint_df(model: FittedModel, changes: Floats) -> float:
    return float(_df(model, np.sum(changes**2) / changes.shape[1]))


def _df(model: FittedModel, variance: Floats) -> Floats:
    """From the variance that the random effects' parameters give to log v."""
    assert model.test_df is not None
    inverse = variance / 2 + 1 / scale_df(model)
    is_fewer = inverse > 1 / model.test_df + _NEGLIGIBLE
    return np.where(is_fewer, 1 / np.minimum(inverse, 1), model.test_df)


def _changes(penalties: list[BlockDiagonal], scales: Floats, moves: Floats) -> Floats:
    """In the covariance of some estimates, which is the identity. `moves` is V times them."""
    forms = np.array([moves.T @ (S @ moves) for S in penalties])
    return scales[:, None, None] * np.eye(moves.shape[1]) - forms


def _errors_of(model: FittedModel) -> _VarianceErrors | None:
    found = model.posterior
    if not (model.design.random and model.test_df) or model.is_robust:
        return None
    if found not in _KNOWN:
        is_usable = found.parameter_hessian is not None and not is_exact(model)
        _KNOWN[found] = _variance_errors(model) if is_usable else None
    return _KNOWN[found]


def _variance_errors(model: FittedModel) -> _VarianceErrors | None:
    """None if they are negligible in every direction, as with some hundreds of groups."""
    found, steps = model.posterior, _parameter_root(model)
    if not steps.size:
        return None
    slopes = found.penalties.derivatives(found.penalty_parameters).first
    penalties = [slopes.weighted(step) for step in steps.T]
    scales = scale_slopes(model, slopes) @ steps
    fixed = _fixed(model)
    axes, R = np.linalg.qr(found.covariance.rows(fixed).T)
    # A covariance that was widened for a band still moves only by its Bayesian part.
    own = linalg.solve_triangular(R, found.inverse_root.rows(fixed), trans="T", check_finite=False)
    changes = _changes(penalties, scales, found.factorization.root.times(own.T * model.scale**0.5))
    largest = np.abs(np.linalg.eigvalsh(changes)).max(axis=1, initial=0)
    if _df(model, largest @ largest) == model.test_df:
        return None
    return _VarianceErrors(penalties, scales, axes, changes)


def _fixed(model: FittedModel) -> Integers:
    return np.flatnonzero(model.posterior.active & ~model.design.marks(model.design.random))


def _parameter_root(model: FittedModel) -> Floats:
    """Of the covariance of the random effects' parameters, with all smoothness taken as known."""
    found = model.posterior
    assert found.parameter_hessian is not None
    is_random = np.zeros(len(found.penalty_parameters), dtype=bool)
    for term in model.design.random:
        is_random[found.penalties.slices[term.label]] = True
    own = np.flatnonzero(is_random[found.is_estimated])
    values, vectors = np.linalg.eigh(found.parameter_hessian[np.ix_(own, own)])
    root = np.zeros((len(found.parameter_hessian), len(own)))
    root[own] = vectors / np.sqrt(np.maximum(np.abs(values), _FLAT))
    return root
