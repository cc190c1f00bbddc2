"""Which test each term gets: that it is zero, and that it is a straight line."""

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.polynomial import PolynomialBasis
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.significance import (
    NO_TEST,
    Significance,
    chi_square_test,
    smooth_test,
    wald_test,
)
from splinefit.inference.variance_tests import departure_test, variance_test
from splinefit.terms.parts import Curve
from splinefit.terms.term import Block

_STRAIGHT = 1e-9  # the most that a straight line's values are off, as a share of their length


def term_test(model: FittedModel, block: Block) -> Significance:
    """The test that a term is zero, with all the other terms in the model."""
    found, own = model.estimate, model.design.slices[block.label]
    active = found.active[own]
    if is_exact(model):
        return NO_TEST
    if remainder := model.remainder_of(block):
        return chi_square_test(
            remainder.whole.rise / model.scale, remainder.whole.df, model.test_df
        )
    is_penalized = block.is_penalized[active]
    if not is_penalized.any():
        return _wald_test(model, block, np.empty((len(is_penalized), 0)))
    if is_penalized.all():
        return variance_test(model, block)
    root = found.inverse.root[own][active]
    return smooth_test(
        found.coefficients[own][active],
        model.scale * root @ root.T,
        found.information.corner[own, own][np.ix_(active, active)],
        rank=_upper_edf(model, own),
        df_resid=model.test_df,
    )


def nonlinearity_test(model: FittedModel, block: Block) -> Significance:
    """The test that a curve of one variable is a straight line in that variable."""
    if is_exact(model):
        return NO_TEST
    if remainder := model.remainder_of(block):
        bend = remainder.nonlinear
        return chi_square_test(bend.rise / model.scale, bend.df, model.test_df)
    curve, *others = block.parts
    is_alone = all(part is block.by for part in others)
    if not (isinstance(curve, Curve) and len(curve.variables) == 1 and is_alone):
        return NO_TEST
    active = model.estimate.active[model.design.slices[block.label]]
    lines = _straight_lines(block, curve, active)
    if lines is None:
        return NO_TEST
    if has_given_df(block):
        return _given_df_test(model, block, active, lines)
    if block.is_penalized.any():
        return departure_test(model, [block], lines)
    return _wald_test(model, block, lines)


def has_given_df(block: Block) -> bool:
    return any(penalty.df is not None for penalty in block.penalties)


def _wald_test(model: FittedModel, block: Block, allowed: Floats) -> Significance:
    found, own = model.estimate, model.design.slices[block.label]
    at = own.start + np.flatnonzero(found.active[own])
    root = np.sqrt(model.scale) * found.inverse.root[at]
    return wald_test(found.coefficients[at], root, allowed, df_resid=model.test_df)


def _upper_edf(model: FittedModel, own: slice) -> float:
    """A term's share of tr(2F - FF), without the work of every other term's."""
    root = model.estimate.penalized_inverse.root
    columns = root @ root[own].T
    shrunk = model.penalty @ columns**2 @ model.penalty[own]
    return float(model.estimate.active[own].sum() - shrunk)


def _straight_lines(block: Block, curve: Curve, active: Booleans) -> Floats | None:
    """The active coefficients that draw straight lines, or None if the basis can draw no slope."""
    if isinstance(curve.basis, PolynomialBasis):
        return np.eye(block.size)[active][:, : int(active[0])]
    if not isinstance(curve.basis, PiecewiseBasis):
        return None
    x = _deciding_points(curve.basis)
    values = curve.basis.evaluate(x)
    values = values if block.transform is None else values @ block.transform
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
    """Enough points on each piece that a spline which is straight at them is straight."""
    count = basis.polynomials.shape[1] + 1
    steps = (np.arange(count) + 0.5) / count
    return (basis.breaks[:-1, None] + np.diff(basis.breaks)[:, None] * steps).ravel()


def _given_df_test(
    model: FittedModel, block: Block, active: Booleans, lines: Floats
) -> Significance:
    """The test of Hastie and Tibshirani (1990, section 6.8), on the df beyond the line's one.

    With the other terms held, straightening the curve adds g'Wg + 2 b'Sb to the weighted residual
    sum of squares, where g is the curve less its own least squares line.
    """
    found, own = model.estimate, model.design.slices[block.label]
    corner, at = found.information.corner, own.start + np.flatnonzero(active)
    gram, b = corner[np.ix_(at, at)], found.coefficients[at]
    if model.design.has_intercept:
        gram = gram - np.outer(corner[0, at], corner[0, at]) / corner[0, 0]
    bend = b - lines @ np.linalg.solve(lines.T @ gram @ lines, lines.T @ gram @ b)
    total = float(bend @ gram @ bend + 2 * model.penalty[at] @ b**2) / model.scale
    return chi_square_test(total, model.edf_of(block) - lines.shape[1], model.test_df)
