"""What a user is told of a fit that has just been made."""

from dataclasses import replace

from splinefit.arrays import Booleans
from splinefit.designs.design import Design
from splinefit.designs.response import Response
from splinefit.errors import listing, note, warn
from splinefit.fitting.backfitting.local_scoring import Backfit, check_backfit
from splinefit.fitting.class_separation import has_unbounded_cuts, warn_of_split_classes
from splinefit.fitting.coupled.conclusion import warn_of_monotone_likelihood
from splinefit.fitting.later_parameters import (
    note_limits,
    note_negative_edf,
    warn_of_abandoned_rows,
    warn_of_no_spread,
)
from splinefit.fitting.posterior import Posterior
from splinefit.fitting.separation import warn_of_separation
from splinefit.fitting.shapes import note_contradictions
from splinefit.fitting.solver import Solution
from splinefit.fitting.statistics import FitStatistics
from splinefit.likelihoods.classes import ClassFamily


def tell_of_estimates(response: Response, solution: Solution, posterior: Posterior) -> None:
    """Of those that are aliased, held by a shape, or at a limit."""
    likelihood = solution.loss.likelihood
    _note_aliases(posterior.penalties.design, posterior.active, response)
    note_contradictions(solution.fit, posterior, likelihood)
    if remark := likelihood.family._shape_note:
        note(remark)
    warn_of_no_spread(response, solution)
    warn_of_abandoned_rows(response, solution)
    note_limits(solution)
    if solution.loss.likelihood.infers_from_observed:
        note_negative_edf(posterior.penalties.design, posterior.edf)


def has_converged(
    response: Response,
    solution: Solution,
    local: Backfit | None,
    posterior: Posterior,
    statistics: FitStatistics,
) -> bool:
    """Whether it settled at a finite optimum, with a warning for each way in which it did not."""
    likelihood, warn_if_separated = solution.loss.likelihood, warn_of_separation
    if likelihood.couples_rows:
        warn_if_separated = warn_of_monotone_likelihood
    elif isinstance(likelihood.family, ClassFamily):
        warn_if_separated = warn_of_split_classes
    is_separated = warn_if_separated(response, solution, posterior, statistics)
    if has_unbounded_cuts(solution, statistics):  # the warning of separation has said so
        solution = replace(solution, optimum=replace(solution.optimum, converged=True))
    return _has_settled(solution, local) and not is_separated


def _note_aliases(design: Design, active: Booleans, response: Response) -> None:
    others = "earlier terms"
    if follow_up := response.follow_up:
        others += " or the baseline hazard" if follow_up.stop else " or the matching"
    for term in design.terms:
        lost = ~active[design.slices[term.label]]
        if lost.any() and term.is_parametric:
            names = [name for name, gone in zip(term.column_names, lost, strict=True) if gone]
            warn(
                f"Aliased: the data cannot tell {listing(names)} from {others}, which take "
                "that effect. The estimate is left missing. Remove what is repeated."
            )
        elif lost.any():
            note(
                f"{term.label}: {lost.sum()} of its unpenalized columns (such as a straight line) "
                "are aliased with other terms, which take that effect. Read those terms together."
            )


def _has_settled(solution: Solution, local: Backfit | None) -> bool:
    shape = " and the family's shape" if solution.loss.likelihood.has_extra else ""
    outer = "the working model" if solution.correlation else "the smoothing that df= asks for"
    failures = {
        "the coefficients": not solution.fit.converged,
        f"the smoothing parameters{shape}": not solution.optimum.converged,
        outer: not solution.settled,
    }
    for what, failed in failures.items():
        if failed:
            warn(
                f"The fit did not converge: {what} had not settled. Do not rely on it. Try fewer "
                "or smaller terms, or another link."
            )
    return (local is None or check_backfit(local)) and not any(failures.values())
