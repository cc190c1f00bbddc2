"""The fitted distribution of each row: its quantiles, and the place of a response in it."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.response import y_of
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods import Family, Likelihood
from splinefit.likelihoods.classes import ClassFamily
from splinefit.prediction.prediction_tables import precisions_of
from splinefit.prediction.predictions import by_chunks, linear_predictors
from splinefit.prediction.predictive import (
    Predictive,
    has_distribution,
    is_valid,
    new_group_variance,
)

_FAR_TAIL = 1e-10


def require_responses(family: Family, wanted: str, *, in_order: bool) -> None:
    """Refuse a family that has no distribution, or no order if that is needed too."""
    if isinstance(family, ClassFamily):
        if in_order and not family.is_ordered:
            raise SplinefitError(
                f"The classes of the {family.name} family have no order, and so no {wanted}. Use "
                "probabilities()."
            )
    elif not has_distribution(family):
        raise SplinefitError(
            f"The {family.name} family has no distribution of a row's response, and so no "
            f"{wanted}. {family._remedy}"
        )


def quantiles(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], probabilities: Floats
) -> Floats:
    """A row a probability. `frame` has precisions."""

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        rows = _Distributions(model, predictors, chunk)
        return [rows.is_invalid.astype(float), *map(rows.quantile, probabilities)]

    found = by_chunks(model, frame, of_chunk, 1 + len(probabilities))
    warn_of_invalid(model, int(np.nansum(found[0])))
    return found[1:]


def z_scores(model: FittedModel, frame: Table, predictors: Sequence[Predictor]) -> Floats:
    """Of a frame that is observed and has precisions."""

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        rows = _Distributions(model, predictors, chunk)
        return rows.is_invalid.astype(float), rows.z_scores(y_of(chunk))

    is_invalid, found = by_chunks(model, frame, of_chunk, 2)
    warn_of_invalid(model, int(np.nansum(is_invalid)))
    return found


def warn_of_invalid(model: FittedModel, n_rows: int) -> None:
    if n_rows:
        warn(
            f"In {counted(n_rows, 'row')} the mean is one that the {model.family.name} family "
            'cannot have, so values are missing there. A link such as "log" prevents that.'
        )


class _Distributions:
    """At the estimates. A new group's is a mixture over the effects that the group may have."""

    def __init__(self, model: FittedModel, predictors: Sequence[Predictor], chunk: Table) -> None:
        self.likelihood, self.scale = model.likelihood, model.scale
        self.eta = linear_predictors(model, chunk, predictors)
        self.precisions = precisions_of(chunk)
        variances = np.array([new_group_variance(model, own, chunk) for own in predictors])
        if self.likelihood.is_linear:  # a mixture of normals is normal
            with np.errstate(divide="ignore"):
                self.precisions = 1 / (1 / self.precisions + variances[0] / self.scale)
            variances[:] = 0
        self.is_invalid = ~is_valid(self.likelihood, self.eta)
        is_usable = ~self.is_invalid & (self.precisions > 0)
        self.is_mixed: Booleans = is_usable & variances.any(axis=0)
        self.is_plain: Booleans = is_usable & ~self.is_mixed
        rows = self.is_mixed
        covariance = np.eye(len(predictors))[:, :, None] * variances[:, rows]
        self.mixtures = Predictive(
            self.likelihood,
            self.scale,
            np.inf,
            self.eta[:, rows],
            covariance,
            self.precisions[rows],
        )

    def quantile(self, p: float) -> Floats:
        found, rows = np.full(len(self.precisions), np.nan), self.is_plain
        wanted = np.full(rows.sum(), p)
        plain = self.eta[:, rows], self.precisions[rows], self.scale
        found[rows] = self.likelihood.quantile(wanted, *plain)
        found[self.is_mixed] = self.mixtures.quantile(p)
        return found

    def z_scores(self, y: Floats) -> Floats:
        found, rows = np.full(len(y), np.nan), self.is_plain
        plain = y[rows], self.eta[:, rows], self.precisions[rows]
        found[rows] = normal_scores(self.likelihood, self.scale, *plain, 0.5)
        found[self.is_mixed] = _bounded_score(self.mixtures.probability(y[self.is_mixed]))
        return found


def normal_scores(
    likelihood: Likelihood,
    scale: float,
    y: Floats,
    eta: Floats,
    precisions: Floats,
    share: Floats | float,
) -> Floats:
    """The normal quantile of P(Y < y) plus this `share` of P(Y = y)."""
    arguments = y, eta, precisions, scale
    below, at_most = likelihood.probability_below(*arguments), likelihood.cdf(*arguments)
    probability = below + share * (at_most - below)
    scores = _bounded_score(probability)
    # Far out, the probability has no digits left, and the deviance residual is close to the truth.
    far = np.minimum(probability, 1 - probability) < _FAR_TAIL
    sizes = np.sqrt(likelihood.deviance_rows(y[far], eta[:, far], precisions[far]) / scale)
    scores[far] = np.copysign(np.maximum(sizes, np.abs(scores[far])), scores[far])
    return scores


def _bounded_score(probability: Floats) -> Floats:
    return special.ndtri(np.clip(probability, _FAR_TAIL, 1 - _FAR_TAIL))
