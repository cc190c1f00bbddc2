"""Fit a model, and keep what inference needs, in the model matrix's own coordinates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.chunks import borrowing_blas_threads
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.response import Response, with_weight
from splinefit.errors import SplinefitError, listing, note, warn
from splinefit.fitting.backfitting.local_scoring import Backfit, Iteration, backfit, check_backfit
from splinefit.fitting.backfitting.uncertainty import infer
from splinefit.fitting.criteria import MarginalLikelihood
from splinefit.fitting.separation import warn_of_separation
from splinefit.fitting.solver import Selection, Solution, fisher_expansion, solve
from splinefit.fitting.statistics import FitStatistics, measure
from splinefit.likelihoods import ExponentialFamily
from splinefit.linalg import Arrow, Inverse
from splinefit.progress import progress
from splinefit.terms.local import local_trend
from splinefit.terms.local_curves import NonparametricPart

_THREADED_ALGEBRA_FROM = 600
"""With this many coefficients, factorising rivals the passes, so BLAS keeps its threads."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fitted model's numbers. Times the scale, `inverse` is the coefficients' covariance."""

    model: ExponentialFamily
    coefficients: Floats
    """Zero where not `active`."""
    active: Booleans
    inverse: Inverse
    information: Arrow
    """X'WX, where the parametric columns of X have been multiplied by `whitening`."""
    whitening: Floats
    lams: Floats
    """One for each penalty of each block, in order."""
    is_estimated: Booleans
    log_lam_hessian: Floats | None
    """Of REML or ML in the estimated log lambdas. GCV is no likelihood, so it has none."""
    criterion: tuple[str, float]
    edf: Floats
    """Of each coefficient. The first of a lo() term carries those of its remainder too."""
    goodness: FitStatistics
    converged: bool
    history: tuple[Iteration, ...]
    remainders: tuple[NonparametricPart, ...]
    """Of the lo() terms. Their uncertainty is in the last columns of the root of `inverse`."""
    remainder_edf: Floats
    """Their part of `edf`."""

    @property
    def penalized_inverse(self) -> Inverse:
        """Of the information plus the penalty: `inverse` if the remainders were known."""
        if not self.remainders:
            return self.inverse
        root, n_extra = self.inverse.root, self.remainders[0].root.shape[1]
        return replace(self.inverse, root=root[:, : root.shape[1] - n_extra])


def estimate(
    design: Design,
    response: Response,
    frames: Source[Table],
    model: ExponentialFamily,
    selection: Selection,
) -> Estimate:
    if selection.method == "GCV" and model.family.free_shape is not None:
        raise SplinefitError(
            f'GCV cannot estimate the shape of the {model.family.name} family. Use method="REML", '
            "or give the shape."
        )
    with (
        progress("Fitting", "passes") as advance,
        borrowing_blas_threads(design.n_corner < _THREADED_ALGEBRA_FROM),
    ):
        try:
            if any(map(local_trend, design.blocks)):
                local = backfit(design, frames, model, selection, advance)
                return _conclude(design, response, local.solution, local)
            solution = solve(design, frames.map(with_weight), model, selection, advance)
            return _conclude(design, response, solution)
        except np.linalg.LinAlgError:
            raise SplinefitError(
                "The data do not determine all the coefficients at this little smoothing. Use a "
                "larger lam or a smaller k, or remove terms that nearly repeat each other."
            ) from None


def _conclude(
    design: Design, response: Response, solution: Solution, local: Backfit | None = None
) -> Estimate:
    trial, penalties, likelihood = solution.optimum.trial, solution.penalties, solution.likelihood
    information = fisher_expansion(solution).information
    inverse = information.plus_diagonal(trial.fit.penalty).inverse(penalties.active)
    edf = _edf(design, penalties.active - inverse.matrix.diagonal() * trial.fit.penalty)
    remainders: tuple[NonparametricPart, ...] = ()
    root, remainder_edf = inverse.root, np.zeros(design.size)
    if local is not None:
        remainders, root = infer(local, inverse)
    for remainder in remainders:
        remainder_edf[design.slices[remainder.label].start] = remainder.df
    edf += remainder_edf
    goodness = measure(solution, float(edf.sum()), float(remainder_edf.sum()))
    layout = likelihood.passes.layout
    _note_aliases(design, penalties.active)
    has_optimum = not warn_of_separation(design, response, solution, inverse, goodness)
    is_likelihood = isinstance(solution.criterion, MarginalLikelihood)
    return Estimate(
        model=likelihood.model,
        coefficients=layout.unwhitened(trial.fit.coefficients),
        active=penalties.active,
        inverse=Inverse(layout.unwhitened(root), inverse.tail, inverse.log_determinant),
        information=information,
        whitening=layout.whitening,
        lams=penalties.lams(trial.log_lams),
        is_estimated=penalties.is_free,
        log_lam_hessian=solution.optimum.hessian if is_likelihood else None,
        criterion=_reported_criterion(solution),
        edf=edf,
        goodness=goodness,
        converged=_check_convergence(solution, local) and has_optimum,
        history=local.history if local else (Iteration(1, 0, goodness.deviance, math.nan),),
        remainders=remainders,
        remainder_edf=remainder_edf,
    )


def _reported_criterion(solution: Solution) -> tuple[str, float]:
    """REML's flat prior is on the formula's own coefficients, not on the whitened ones."""
    name, value = solution.criterion.conventional(solution.optimum.trial.value)
    stretches = np.abs(solution.likelihood.passes.layout.whitening.diagonal())
    return name, value - (name == "REML") * float(np.log(stretches[stretches > 0]).sum())


def _edf(design: Design, shares: Floats) -> Floats:
    """A term whose df was given counts exactly that, as in backfitting."""
    edf = shares.copy()
    for block in design.blocks:
        if block.penalties and (df := block.penalties[0].df) is not None:
            own = edf[design.slices[block.label]]
            n_aliased = np.count_nonzero(own[~block.is_penalized] == 0)
            own *= (df - n_aliased) / own.sum()
    return edf


def _note_aliases(design: Design, active: Booleans) -> None:
    for block in design.blocks:
        lost = ~active[design.slices[block.label]]
        if lost.any() and block.kind == "parametric":
            names = [name for name, gone in zip(block.column_names, lost, strict=True) if gone]
            warn(
                f"Aliased: the data cannot tell {listing(names)} from earlier terms, which take "
                "that effect. The estimate is left missing. Remove what is repeated."
            )
        elif lost.any():
            note(
                f"{block.label}: {lost.sum()} of its unpenalized columns (such as a straight line) "
                "are aliased with other terms, which take that effect. Read those terms together."
            )


def _check_convergence(solution: Solution, local: Backfit | None) -> bool:
    failures = {
        "the coefficients": not solution.optimum.trial.fit.converged,
        "the smoothing parameters": not solution.optimum.converged,
        "the family's shape, or the smoothing that df= asks for,": not solution.settled,
    }
    for what, failed in failures.items():
        if failed:
            warn(
                f"The fit did not converge: {what} had not settled. Do not rely on it. Try fewer "
                "or smaller terms, or another link."
            )
    return (local is None or check_backfit(local)) and not any(failures.values())
