"""What AR(1) errors ask of a model and of its data."""

from dataclasses import replace

from splinefit.designs.design import Design
from splinefit.designs.grouping import Grouping
from splinefit.designs.specification import Specification
from splinefit.designs.stretches import Stretches
from splinefit.errors import SplinefitError, about
from splinefit.likelihoods.densities.density import Density
from splinefit.terms.limits import require_size


def require_correlatable(specification: Specification, design: Design) -> None:
    if specification.correlation is None:
        return
    if specification.sampling.is_robust:
        raise SplinefitError(
            f"correlation= models how rows depend on each other, and "
            f"{specification.sampling.option} does without such a model. Use one of them."
        )
    if len(design.predictors) > 1 or isinstance(specification.likelihood, Density):
        raise SplinefitError(
            "correlation= is for a model of the mean alone. Use one formula, with a family such "
            "as gaussian or poisson, and give weights= if the spread varies."
        )
    design.refuse_backfitting(
        "which takes the rows to be independent, so it cannot have correlation="
    )
    if specification.selection.method == "GCV" and specification.correlation.rho is None:
        raise SplinefitError(
            'GCV cannot estimate the rho of correlation=. Use method="REML", or give it, as in '
            "AR1(rho=0.5)."
        )


def require_whole_steps(stretches: Stretches, rho: float | None) -> None:
    if rho is not None and rho < 0 and not stretches.step.divides_gaps:
        raise SplinefitError(
            f"rho={rho:g} is negative, which has no meaning where some gaps in "
            f"{stretches.series.time.label} are not whole steps of {stretches.step.text()}. Round "
            "the times, or give another rho."
        )


def regrouped(design: Design, stretches: Stretches) -> Design:
    """Neighbours in two groups join them, so a factor that series run through is not eliminated."""
    if not design.eliminated:
        return design
    joined = [term for term in design.random if stretches.run_through(term.group_variables)]
    if design.eliminated[0] not in joined:
        return design
    grouping = Grouping.of([term for term in design.listed if term not in joined])
    term, design = design.eliminated[0], replace(design, given_grouping=grouping)
    names = [own.label for own in (stretches.series.by, *term.group_variables) if own]
    by = names[0] if len(names) == 1 else f"interaction({', '.join(names)})"
    with about(f"The series of correlation= run through the groups of {term.label}"):
        require_size(design.n_corner, f"Start a new series in each group, with by={by!r}.")
    return design
