"""Curves of a known shape. At the smoothness that is chosen without the shapes, the coefficients
maximise the penalized likelihood among those that have them (Wood 1994, SIAM J. Sci. Comput. 15).
"""

import math

import numpy as np
from scipy import linalg, special

from splinefit.arrays import Booleans, Floats
from splinefit.designs.design import Design
from splinefit.errors import SplinefitError, listing, note
from splinefit.fitting.pirls import PenalizedFit, fit_penalized
from splinefit.fitting.posterior import Posterior
from splinefit.fitting.search.newton import Objective, Trial
from splinefit.likelihoods import Likelihood
from splinefit.linalg import Bordered, Cone, Factorization, row_dots
from splinefit.terms.term import Term

ADAPTATIONS = 2
"""How often a monotone curve's penalty follows its slope. In simulations more gained nothing."""


def shape_cone(design: Design, likelihood: Likelihood) -> Cone | None:
    """The coefficients that give every term its shape."""
    found = _inequalities(design, likelihood)
    return Cone(design.positions(found), linalg.block_diag(*found.values())) if found else None


def _inequalities(design: Design, likelihood: Likelihood) -> dict[Term, Floats]:
    return {
        term: term.inequalities(is_link_increasing=link.is_increasing)
        for predictor, link in zip(design.predictors, likelihood.links, strict=True)
        for term in predictor.terms
        if term.has_shape
    }


def require_whole_shapes(design: Design, likelihood: Likelihood, active: Booleans) -> None:
    """A shape is that of the mean only if no other term moves with the variable."""
    for term in _inequalities(design, likelihood):
        if not active[design.slices[term.label]].all():
            raise SplinefitError(
                f"{term.label}: its straight line is aliased with other terms, so it has no shape "
                "of its own. Remove the term that repeats it."
            )
        columns = {column for variable in term.own_variables for column in variable.columns}
        others = [
            other.label
            for other in design.predictors[design.predictor_of(term)].terms
            if other.source != term.source and columns & set(other.data_columns)
        ]
        if others:
            note(f"{term.label}: the shape is this term's alone, without {listing(others)}.")


def with_shapes(objective: Objective, trial: Trial) -> Trial:
    """`trial`, with its coefficients in any cone of the objective's."""
    cone, loss, free = objective.penalties.cone, objective.loss, trial.fit
    if cone is None or (cone.rows @ free.coefficients[cone.at] >= 0).all():
        return trial
    nearest = free.coefficients + cone.move_into(free.coefficients, free.factorization.root)
    for share in (1.0, 0.5, 0.1, 0.0):  # a flatter curve has the shape too
        nearest[cone.at] *= share
        if math.isfinite((start := loss.expand(nearest)).deviance):
            break
    else:
        raise SplinefitError('No curve of that shape gives valid means. Use link="log".')
    fit = fit_penalized(loss, free.penalty, objective.penalties.active, start, cone)
    return objective.judged(trial.point, fit)


def edf_lost(fit: PenalizedFit, cone: Cone | None, A: Bordered, whole: Factorization) -> Floats:
    """Of each coefficient, to the inequalities that bind (Meyer and Woodroofe 2000, Ann. Statist.
    28, 1083-1104). `whole` is the factorization of the information `A` plus the penalty.
    """
    if cone is None:
        return np.zeros(len(fit.coefficients))
    standard = cone.about(_without_shapes(fit, whole), whole.root.rows(cone.at))
    held = whole.root.times(standard.binding)
    return row_dots(held, A @ held)


def _without_shapes(fit: PenalizedFit, whole: Factorization) -> Floats:
    """One Newton step from the fit, with no inequality in its way."""
    return fit.coefficients + whole.solve(fit.optimum.score - fit.penalty @ fit.coefficients)


def _is_pinned(rows: Floats, own: slice, fit: PenalizedFit) -> bool:
    """Whether every inequality of a term is an equality, which makes it flat or straight."""
    free = _without_shapes(fit, fit.factorization)[own]
    return bool(np.abs(rows @ fit.coefficients[own]).max() < 1e-6 * np.abs(rows @ free).max())


def adapted_terms(design: Design, fit: PenalizedFit, likelihood: Likelihood) -> list[Term]:
    """The terms whose penalties change in the light of a fit."""
    terms = (
        term.adapted_to(fit.coefficients[own])
        for term, rows in _inequalities(design, likelihood).items()
        if not _is_pinned(rows, own := design.slices[term.label], fit)
    )
    return [term for term in terms if term is not None]


def note_contradictions(fit: PenalizedFit, posterior: Posterior, likelihood: Likelihood) -> None:
    design, root = posterior.penalties.design, posterior.factorization.root
    for term, rows in _inequalities(design, likelihood).items():
        own = design.slices[term.label]
        free, b = _without_shapes(fit, posterior.factorization)[own], fit.coefficients[own]
        distance = np.sum(np.linalg.lstsq(root.rows(own), free - b, rcond=None)[0] ** 2)
        if _is_pinned(rows, own, fit):
            form = "flat" if posterior.edf[own].sum() < 0.5 else "a straight line"
            note(f"{term.label}: the data go against its shape, so the fit is {form}.")
        elif distance > posterior.covariance.scale * special.chdtri(term.size / 2, 0.01):
            note(
                f"{term.label}: part of the data go against its shape, and the fit does not follow "
                "them there. Compare the fit without shape=."
            )
