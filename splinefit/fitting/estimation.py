"""Fit a design to its rows, and keep what inference needs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import borrowing_blas_threads
from splinefit.data.source import InMemory
from splinefit.designs.design import Design
from splinefit.designs.response import Response, with_weight
from splinefit.designs.sampling_units import Units
from splinefit.designs.specification import Specification
from splinefit.designs.stretches import Stretches
from splinefit.designs.survival.episodes import Episodes
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError
from splinefit.fitting.backfitting.local_scoring import Backfit, Iteration, backfit
from splinefit.fitting.backfitting.uncertainty import infer
from splinefit.fitting.coupled.conclusion import measure_coupled
from splinefit.fitting.design_effects import with_design_effects
from splinefit.fitting.extra_errors import with_extra_errors
from splinefit.fitting.model import FittedModel
from splinefit.fitting.notes import has_converged, tell_of_estimates
from splinefit.fitting.posterior import Covariance, Posterior
from splinefit.fitting.quantile.solver import solve_quantile
from splinefit.fitting.requirements import require_fittable
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.serial.requirements import regrouped
from splinefit.fitting.serial.solver import solve_serial
from splinefit.fitting.shapes import ADAPTATIONS, adapted_terms, edf_lost
from splinefit.fitting.solver import Solution, solve
from splinefit.fitting.statistics import FitStatistics, measure
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.families.smooth_quantile import QuantileLoss
from splinefit.linalg import Bordered, Factorization
from splinefit.progress import progress

_THREADED_ALGEBRA_FROM = 2000
"""With this many coefficients, factorising rivals the passes, so BLAS keeps its threads.

With 600 and with 1,100, two threads of BLAS made a fit slower than one.
"""


def estimate(
    specification: Specification,
    design: Design,
    response: Response,
    training: Training,
    units: Units | None,
) -> FittedModel:
    """The model with its Bayesian covariance."""
    likelihood = specification.likelihood
    require_fittable(specification, design, training.n_kept)
    with (
        progress("Fitting", "passes") as advance,
        borrowing_blas_threads(design.n_corner < _THREADED_ALGEBRA_FROM),
    ):
        stretches = Stretches.of(response.series, training) if response.series else None
        design = regrouped(design, stretches) if stretches else design
        episodes = Episodes.in_training(design, response, training) if response.follow_up else None
        rows = (
            replace(training, frames=InMemory(episodes.frame), sums=None) if episodes else training
        )
        fitted = partial(_solve, specification, stretches, rows, units, advance)
        try:
            solution, local = fitted(design)
            for _ in range(ADAPTATIONS):
                if not (terms := adapted_terms(design, solution.fit, likelihood)):
                    break
                solution, local = fitted(design := design.with_terms(terms))
            posterior, statistics = _conclude(design, solution, local, episodes)
        except np.linalg.LinAlgError:
            raise SplinefitError(_undetermined(likelihood)) from None
        tell_of_estimates(response, solution, posterior)
        converged = has_converged(response, solution, local, posterior, statistics)
    return FittedModel(
        specification=specification,
        design=posterior.penalties.design,
        response=response,
        likelihood=solution.loss.likelihood,
        posterior=posterior,
        statistics=statistics,
        converged=converged,
        history=local.history if local else (Iteration(1, 0, statistics.deviance, math.nan),),
        n_dropped=training.n_dropped,
        training=training,
        correlation=solution.correlation,
    )


def _undetermined(likelihood: Likelihood) -> str:
    text = (
        "The data do not determine all the coefficients at this little smoothing. Use a larger lam "
        "or a smaller k, or remove terms that nearly repeat each other."
    )
    if likelihood.link.is_unitless or not likelihood.family.is_discrete:
        return text
    return f"{text} Or a mean has run to zero, as the {likelihood.link.name} link allows: use log."


def _solve(
    specification: Specification,
    stretches: Stretches | None,
    training: Training,
    units: Units | None,
    advance: Callable[[], None],
    design: Design,
) -> tuple[Solution, Backfit | None]:
    likelihood, selection = specification.likelihood, specification.selection
    if stretches is not None:
        return solve_serial(specification, design, stretches, training, advance), None
    if not design.has_bases:
        local = backfit(design, training.frames, likelihood, selection, advance)
        return local.solution, local
    frames = training.frames.map(with_weight)
    if isinstance(likelihood, QuantileLoss):
        solution = solve_quantile(design, frames, likelihood.family, selection, advance)
    else:
        solution = solve(design, frames, likelihood, selection, advance, training.sums)
    if units is not None and units.df is not None:
        solution = with_design_effects(solution, units, selection)
    return solution, None


def _conclude(
    design: Design, solution: Solution, local: Backfit | None, episodes: Episodes | None
) -> tuple[Posterior, FitStatistics]:
    trial, penalties, loss = solution.optimum.trial, solution.penalties, solution.loss
    information, factorization = _curvature(solution)
    shrinkage = factorization.inverse.diagonal_of_product(trial.fit.penalty)
    shrinkage += edf_lost(trial.fit, penalties.cone, information, factorization)
    edf, root = _edf(design, penalties.active - shrinkage), factorization.root
    if local is not None:
        terms, root = infer(local, factorization)
        design = design.with_terms(terms)
    for term in design.terms:
        edf[design.slices[term.label].start] += term.nonparametric_df
    total = float(edf.sum())
    if episodes is None:
        statistics = measure(solution, total, sum(term.nonparametric_df for term in design.terms))
    else:
        statistics = measure_coupled(solution, episodes)
    whitening = loss.passes.layout.whitening
    df = statistics.n_rows - total if loss.likelihood.known_scale is None else None
    is_likelihood = isinstance(solution.criterion, MarginalLikelihood)
    covariance = Covariance(root.transformed(whitening), statistics.scale, df)
    posterior = Posterior(
        coefficients=whitening @ trial.fit.coefficients,
        covariance=with_extra_errors(covariance, solution),
        edf=edf,
        whitening=whitening,
        information=information,
        penalties=replace(penalties, design=design),
        penalty_parameters=penalties.values(trial.point),
        parameter_hessian=solution.optimum.hessian if is_likelihood else None,
        null_space=solution.null_space,
    )
    return posterior.knowing(factorization), statistics


def _curvature(solution: Solution) -> tuple[Bordered, Factorization]:
    """The information on which inference rests, and the factorization with the penalty."""
    fit, likelihood = solution.fit, solution.loss.likelihood
    if likelihood.is_canonical or likelihood.infers_from_observed or solution.correlation:
        return fit.optimum.information, fit.factorization
    information = solution.loss.expand(fit.coefficients, observed=False).information
    return information, Factorization.of(information.plus(fit.penalty), solution.penalties.active)


def _edf(design: Design, shares: Floats) -> Floats:
    """A term whose df was given counts exactly that, as in backfitting."""
    edf = shares.copy()
    for term in design.terms:
        if term.given_df is not None:
            own = edf[design.slices[term.label]]
            n_aliased = np.count_nonzero(own[~term.is_penalized] == 0)
            own *= (term.given_df - n_aliased) / own.sum()
    return edf
