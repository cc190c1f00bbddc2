"""Which test each term gets: that it is zero, and that it is a straight line."""

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.bases.knots import thinned
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.unpenalized.polynomial import PolynomialBasis
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.satterthwaite import has_own_df, joint_df
from splinefit.inference.significance import (
    NO_TEST,
    Significance,
    chi_square_test,
    smooth_axes,
    smooth_test,
    wald_test,
)
from splinefit.inference.variance_tests import departure_test, fixed_smoothness_test, variance_test
from splinefit.linalg import triangle
from splinefit.terms.parts import Curve
from splinefit.terms.term import DevianceTest, Term

_STRAIGHT = 1e-9  # the most that a straight line's values are off, as a share of their length
_NO_VARIANCE = 1e-5  # a standard error, as a share of the model's own


def term_test(model: FittedModel, term: Term) -> Significance:
    """The test that a term is zero, with all the other terms in the model."""
    found, own = model.posterior, model.design.slices[term.label]
    active = found.active[own]
    if is_exact(model):
        return NO_TEST
    if term.deviance_tests:
        return _deviance_test(model, term.deviance_tests[0])
    is_penalized = term.is_penalized[active]
    if not is_penalized.any():
        return _wald_test(model, term, np.empty((len(is_penalized), 0)))
    if is_penalized.all():
        return variance_test(model, term)
    if term.given_df:
        return fixed_smoothness_test(model, [term])
    at = own.start + np.flatnonzero(active)
    root, gram = found.covariance.rows(at), found.information.entries(at)
    covariance, rank, df = root @ root.T, upper_edf_at(model, own), model.test_df
    if has_own_df(model):
        df = joint_df(model, smooth_axes(covariance, gram)[: max(round(rank), 1)] @ root)
    return smooth_test(found.coefficients[at], covariance, gram, rank=rank, df_resid=df)


def nonlinearity_test(model: FittedModel, term: Term) -> Significance:
    """The test that a curve of one variable is a straight line in that variable."""
    if is_exact(model):
        return NO_TEST
    if term.deviance_tests:
        return _deviance_test(model, term.deviance_tests[1])
    curve, *others = term.parts
    is_alone = all(part is term.by for part in others)
    if not (isinstance(curve, Curve) and len(curve.variables) == 1 and is_alone):
        return NO_TEST
    active = model.posterior.active[model.design.slices[term.label]]
    lines = _straight_lines(term, curve, active)
    if lines is None:
        return NO_TEST
    if term.given_df and not model.is_robust:
        return _given_df_test(model, term, active, lines)
    if term.is_penalized.any():
        return departure_test(model, [term], lines)
    return _wald_test(model, term, lines)


def _deviance_test(model: FittedModel, test: DevianceTest) -> Significance:
    return chi_square_test(test.deviance / model.scale, test.df, model.test_df)


def _wald_test(model: FittedModel, term: Term, allowed: Floats) -> Significance:
    found, own = model.posterior, model.design.slices[term.label]
    at = own.start + np.flatnonzero(found.active[own])
    root = found.covariance.rows(at)
    if model.is_robust and has_blind_spot(root, model.model_based.covariance.rows(at)):
        return NO_TEST
    df = model.test_df
    if has_own_df(model):
        df = joint_df(model, np.linalg.qr(allowed, "complete")[0][:, allowed.shape[1] :].T @ root)
    return wald_test(found.coefficients[at], root, allowed, df_resid=df)


def has_blind_spot(robust: Floats, model_based: Floats) -> bool:
    """Whether the first root gives some direction no variance, as when the clusters are too few."""
    if not len(robust):
        return False
    ratios = np.linalg.solve(triangle(model_based.T).T, robust)
    return bool(np.linalg.svd(ratios, compute_uv=False).min() < _NO_VARIANCE)


def upper_edf_at(model: FittedModel, own: slice) -> float:
    """A smooth's share of tr(2F - FF), without the work of every other term's."""
    columns, S = model.posterior.factorization.inverse_columns(own), model.posterior.penalty
    own_penalty = (S @ np.eye(len(S), columns.shape[1], -own.start))[own]
    shrunk = np.sum((S @ columns) * (columns @ own_penalty))
    return float(model.posterior.active[own].sum() - shrunk)


def _straight_lines(term: Term, curve: Curve, active: Booleans) -> Floats | None:
    """The active coefficients that draw straight lines, or None if the basis can draw no slope."""
    if isinstance(curve.basis, PolynomialBasis):
        return np.eye(term.size)[active][:, : int(active[0])]
    if not isinstance(curve.basis, PiecewiseBasis | RadialBasis):
        return None
    x = curve.basis.knots if isinstance(curve.basis, RadialBasis) else _deciding_points(curve.basis)
    values = curve.basis.evaluate(x)
    values = values if term.transform is None else values @ term.transform
    values, x = values - values.mean(axis=0), x - x.mean()
    lengths = np.linalg.norm(values, axis=0)
    lengths[lengths < 1e-12] = 1.0  # a column that is constant
    values, x = values / lengths, x / np.linalg.norm(x)
    lines, has_slope = _lines_among(values, x)
    if not has_slope:
        return None
    if not active.all():
        lines, _ = _lines_among(values[:, active], x)
    return lines / lengths[active, None]


def _lines_among(values: Floats, x: Floats) -> tuple[Floats, bool]:
    """Combinations of centred columns that are zero or `x`, and whether there is one for `x`."""
    left, singular, right = np.linalg.svd(values, full_matrices=False)
    kept = singular > 1e-12
    along = x @ left[:, kept]
    has_slope = bool(np.linalg.norm(x - left[:, kept] @ along) < _STRAIGHT)
    slopes = [along / singular[kept] @ right[kept]] if has_slope else []
    return np.vstack([*slopes, right[~kept]]).T, has_slope


def _deciding_points(basis: PiecewiseBasis) -> Floats:
    """Enough points on each piece that a spline which is straight at them is straight.

    A thin plate has far more pieces than functions, so some of its breaks will do.
    """
    count, breaks = (
        basis.polynomials.shape[1] + 1,
        thinned(basis.breaks, 10 * len(basis.combinations)),
    )
    steps = (np.arange(count) + 0.5) / count
    return (breaks[:-1, None] + np.diff(breaks)[:, None] * steps).ravel()


def _given_df_test(model: FittedModel, term: Term, active: Booleans, lines: Floats) -> Significance:
    """The test of Hastie and Tibshirani (1990, section 6.8), on the df beyond the line's one.

    With the other terms held, straightening the curve adds g'Wg + 2 b'Sb to the weighted residual
    sum of squares, where g is the curve less its own least squares line.
    """
    found, own = model.posterior, model.design.slices[term.label]
    at, predictor = own.start + np.flatnonzero(active), model.about_term(term).predictor
    gram, b = found.information.entries(at), found.coefficients[at]
    if predictor.has_intercept:
        constant = model.design.slices[predictor.all_terms[0].label]
        mixed = found.information.entries(at, constant)
        gram = gram - mixed @ mixed.T / found.information.entries(constant)
    bend = b - lines @ np.linalg.solve(lines.T @ gram @ lines, lines.T @ gram @ b)
    total = float(bend @ gram @ bend + 2 * found.penalty.diagonal[at] @ b**2) / model.scale
    return chi_square_test(total, model.edf_of(term) - lines.shape[1], model.test_df)
