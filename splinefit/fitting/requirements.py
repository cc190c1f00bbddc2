"""Refuse options that a likelihood cannot have, before any work is done."""

from splinefit.designs.design import Design
from splinefit.designs.specification import Specification
from splinefit.errors import SplinefitError, counted
from splinefit.fitting.quantile.solver import require_quantile_options
from splinefit.fitting.serial.requirements import require_correlatable
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.densities.density import Density
from splinefit.likelihoods.families.smooth_quantile import QuantileLoss


def require_fittable(specification: Specification, design: Design, n_rows: int) -> None:
    _require_method(specification, design)
    _require_residuals(specification.likelihood, design, n_rows)
    require_correlatable(specification, design)


def _require_method(specification: Specification, design: Design) -> None:
    likelihood = specification.likelihood
    if isinstance(likelihood, QuantileLoss):
        require_quantile_options(specification, design)
    if specification.selection.method == "GCV" and likelihood.has_extra:
        raise SplinefitError(
            f"GCV cannot estimate the shape of the {likelihood.family.name} family. Use "
            'method="REML", or give the shape.'
        )
    if len(design.predictors) == 1 and not isinstance(likelihood, Density):
        return
    if specification.selection.method == "GCV":
        raise SplinefitError('GCV is for a model of the mean alone. Use method="REML" or "ML".')
    design.refuse_backfitting("which is for a model of the mean alone")


def _require_residuals(likelihood: Likelihood, design: Design, n_rows: int) -> None:
    """A spread that is fitted beside the curve goes to zero if the curve can meet every row."""
    has_spread = isinstance(likelihood, QuantileLoss) or (
        isinstance(likelihood, Density) and len(design.predictors) > 1
    )
    size = sum(term.size for term in design.predictors[0].all_terms if not term.is_random)
    if has_spread and not likelihood.family.is_discrete and size >= n_rows:
        raise SplinefitError(
            f"The formula has {size:,} coefficients for {counted(n_rows, 'row')}, so it can fit "
            f"them all exactly, which leaves the {likelihood.family.name} family no spread to "
            "estimate. Use a smaller k, or fewer terms."
        )
