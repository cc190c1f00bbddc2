"""The standard deviations and correlations of random effects, with Wald intervals.

The intervals are made for the log of a standard deviation and Fisher's z of a correlation, from the
curvature of REML or ML.
"""

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import listing, note
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.intervals import Columns, critical_value
from splinefit.linalg import BlockDiagonal
from splinefit.terms.grouped.mixed import tell_repeated_intercepts
from splinefit.terms.grouped.random_effects import RandomTerm

_STEP = 1e-5
_WIDEST_ERROR = 5.0
"""Past this the criterion is flat, since the estimate has gone to the edge of its range."""
_NEXT_TO_NONE = 1e-4
"""A variance, over that of one group's own estimate, at which the search has met the edge."""


def variance_components(model: FittedModel, level: float) -> tuple[list[str], Columns]:
    """Their labels, and their estimates with intervals."""
    labels, is_sd = _labels(model)
    centre = _transformed(model, model.posterior.penalty_parameters)
    centre += is_sd * np.log(model.statistics.criterion_scale) / 2
    errors = _errors(model, is_sd)
    margin = critical_value(level, None) * np.where(errors < _WIDEST_ERROR, errors, np.nan)
    ends = {"estimate": centre, "conf_low": centre - margin, "conf_high": centre + margin}
    return labels, {name: np.where(is_sd, np.exp(z), np.tanh(z)) for name, z in ends.items()}


def note_degenerate_variances(model: FittedModel) -> None:
    """Of those that are at the edge of their range, or that the data cannot tell apart."""
    if not model.design.random or is_exact(model):
        return
    found, ratios = model.posterior, []
    diagonal = found.information.diagonal()
    for term in model.design.random:
        parameters = model.penalty_parameters_of(term)
        information = diagonal[model.design.slices[term.label]].reshape(term.width, -1).mean(axis=1)
        ratios += term.signal_to_noise(parameters, information).tolist()
        if found.is_estimated[found.penalties.slices[term.label]].all():
            _note_edge(term, parameters, information)
    tell_repeated_intercepts(model.design.random)
    labels, is_sd = _labels(model)
    # Even with two groups, a variance that is determined has this product below one.
    looseness = _errors(model, is_sd)[is_sd] * np.minimum(ratios, 1)
    if loose := np.array(labels)[is_sd][looseness > _WIDEST_ERROR].tolist():
        note(
            f"The data do not determine the spread of {listing(loose)}, since other terms or the "
            "residuals can take the same variation. Remove a term that repeats another."
        )


def _note_edge(term: RandomTerm, parameters: Floats, information: Floats) -> None:
    sds, correlations = term.spread_labels
    is_zero = term.signal_to_noise(parameters, information) < _NEXT_TO_NONE
    for label in np.array(sds)[is_zero]:
        note(
            f"The variance behind {label} is estimated at zero: in that respect the groups differ "
            "no more than chance would make them."
        )
    if not is_zero.any() and term.least_signal_to_noise(parameters, information) < _NEXT_TO_NONE:
        edge = "a combination of its effects has no variance"
        if len(correlations) == 1:
            edge = f"its correlation is estimated at {term.spread(parameters)[1][0]:+.0f}"
        note(
            f"{term.label} is singular: {edge}. The fit is valid, and one with fewer random "
            "effects may do as well."
        )


def _labels(model: FittedModel) -> tuple[list[str], Booleans]:
    """And whether each is that of a standard deviation."""
    named = [term.spread_labels for term in model.design.random]
    labels = [label for sds, correlations in named for label in (*sds, *correlations)]
    return labels, np.array([x in sds for sds, others in named for x in (*sds, *others)], bool)


def _transformed(model: FittedModel, parameters: Floats) -> Floats:
    """The logs of the standard deviations at unit scale, and the z of the correlations."""
    values = [np.empty(0)]
    for term in model.design.random:
        sd, correlations = term.spread(parameters[model.posterior.penalties.slices[term.label]])
        values += [np.log(sd), np.arctanh(np.clip(correlations, -1 + 1e-15, 1 - 1e-15))]
    return np.concatenate(values)


def _errors(model: FittedModel, is_sd: np.ndarray) -> Floats:
    """By the delta method. The Hessian has the scale profiled out, so its part is put back."""
    posterior, parameters = model.posterior, model.posterior.penalty_parameters
    if posterior.parameter_hessian is None or is_exact(model) or not is_sd.size:
        return np.full(len(is_sd), np.nan)
    steps = _STEP * posterior.penalties.slopes(parameters)
    rises = [
        _transformed(model, parameters + d) - _transformed(model, parameters - d) for d in steps
    ]
    slopes = np.reshape(rises, (len(steps), len(is_sd))).T / (2 * _STEP)
    is_estimated, of_scale = slopes.any(axis=1), 0.0
    of_rho = np.zeros(len(is_sd))
    if model.correlation and (profile := model.correlation.profile):  # the Hessian is given rho
        of_rho = (slopes @ profile.shifts[:-1] + is_sd * profile.shifts[-1] / 2) ** 2
    if model.likelihood.known_scale is None:
        rises_of_scale = scale_slopes(model, posterior.penalties.derivatives(parameters).first)
        slopes, of_scale = slopes + np.outer(is_sd, rises_of_scale) / 2, 0.5 / scale_df(model)
    values, vectors = np.linalg.eigh(posterior.parameter_hessian)
    variances = (slopes @ vectors) ** 2 @ (1 / np.maximum(np.abs(values), 1e-10))
    errors = np.sqrt(variances + is_sd * of_scale + of_rho)
    return np.where(is_estimated, errors, np.nan)


def scale_slopes(model: FittedModel, penalty_slopes: BlockDiagonal) -> Floats:
    """Of the log of the profiled scale, in the point of the search."""
    b = model.posterior.whitened
    total = model.whitened_deviance + b @ (model.posterior.penalty @ b)
    return (penalty_slopes @ b) @ b / total


def scale_df(model: FittedModel) -> int:
    """Of the scale, at given parameters of the penalty."""
    is_restricted = model.specification.selection.method == "REML"
    return model.statistics.n_rows - is_restricted * model.posterior.penalties.n_unpenalized
