"""The models and the data that AR(1) errors have no meaning for."""

from operator import or_

from splinefit.designs.design import Design
from splinefit.designs.series import Series
from splinefit.designs.specification import Specification
from splinefit.designs.stretches import Stretch, Stretches
from splinefit.errors import SplinefitError, listing


def require_correlatable(specification: Specification, design: Design) -> None:
    if specification.correlation is None:
        return
    if specification.sampling.is_robust:
        raise SplinefitError(
            f"correlation= models how rows depend on each other, and "
            f"{specification.sampling.option} does without such a model. Use one of them."
        )
    if len(design.predictors) > 1:
        raise SplinefitError(
            "correlation= is for a model of the mean alone. Use one formula, and give weights= if "
            "the spread varies."
        )
    if labels := [term.label for term in design.terms if not term.has_basis]:
        raise SplinefitError(
            f"{listing(labels)} is backfitted, which takes the rows to be independent, so it "
            "cannot have correlation=. Use s()."
        )
    if specification.selection.method == "GCV" and specification.correlation.rho is None:
        raise SplinefitError(
            'GCV cannot estimate the rho of correlation=. Use method="REML", or give it, as in '
            "AR1(rho=0.5)."
        )


def require_gaps(design: Design, series: Series, stretches: Stretches, rho: float | None) -> None:
    if rho is not None and rho < 0 and not stretches.step.divides_gaps:
        raise SplinefitError(
            f"rho={rho:g} is negative, which has no meaning where some gaps in {series.time.label} "
            f"are not whole steps of {stretches.step.text()}. Round the times, or give another rho."
        )
    if not design.eliminated:
        return
    term = design.eliminated[0]
    groups = term.group_variables

    def crosses(stretch: Stretch) -> bool:
        codes, later = (group.codes(stretch.frame) for group in groups), stretch.later
        return any((own[later] != own[later - 1]).any() for own in codes)

    if any(source.reduce(crosses, or_) for source in stretches.sources):
        names = [own.label for own in (series.by, *groups) if own]
        by = names[0] if len(names) == 1 else f"interaction({', '.join(names)})"
        raise SplinefitError(
            f"A series of correlation= runs through several groups of {term.label}, which has too "
            f"many groups for that. Start a new series in each group, with by={by!r}."
        )
