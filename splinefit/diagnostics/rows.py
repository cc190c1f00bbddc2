"""What the checks need to know of each training row, from one pass over the model matrix."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows, each
from splinefit.data.columns import Table
from splinefit.data.levels import combined_codes
from splinefit.data.source import in_memory
from splinefit.designs.layout import Layout
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.errors import SplinefitError
from splinefit.fitting.loss import RIDGE
from splinefit.fitting.model import FittedModel
from splinefit.fitting.quantile.batches import expected_working
from splinefit.inference.estimates import Estimates, term_estimates
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.densities.density import Density
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.linalg import BlockDiagonal, Factorization, row_dots
from splinefit.prediction.centiles import normal_scores
from splinefit.prediction.predictive import has_distribution
from splinefit.prediction.residuals import RESIDUALS, fitted_link, serial_residuals
from splinefit.records import record
from splinefit.terms.parts import is_large
from splinefit.terms.variables import Variable

_SPARSE = 0.1
"""The variance of a count below which one event makes a Pearson residual of 3."""
_OWN_STREAM = 7_140_253
"""Joined to the seed, or the draws would repeat those of data simulated with the same seed."""


@record
class FittedRows:
    """The rows that have weight. The hat matrix is the symmetric one, of Pearson's residuals.

    With AR(1) errors, those residuals and that matrix are of the whitened rows.
    """

    model: FittedModel
    frame: Table
    positions: Integers
    """In the user's data."""
    eta: Floats
    """A row a linear predictor. All else here is of the first."""
    information: Floats
    """The working weights."""
    is_robust: bool
    """Whether the fit's own covariance is. `model` has the likelihood's."""

    @property
    def count(self) -> int:
        return self.frame.n_rows

    @property
    def table(self) -> Table:
        """The user's columns that the model has, in all the rows of the data."""
        return in_memory(self.model.rows_for("the checks").rows, "the checks").table

    @cached_property
    def clusters(self) -> Integers | None:
        """Each row's, if the fit has any. A survey may number them anew in each stratum."""
        response = self.model.response
        if response.cluster is None:
            return None
        return self.codes(filter(None, (response.cluster, response.strata)))

    def codes(self, variables: Iterable[Variable]) -> Integers:
        """A number for each combination of these factors' levels."""
        combined = combined_codes([variable.codes(self.frame) for variable in variables])
        return np.unique(combined, return_inverse=True)[1]

    @cached_property
    def offset(self) -> Floats:
        return self.model.predictor.offset(self.frame)

    @cached_property
    def y(self) -> Floats:
        return y_of(self.frame)

    @cached_property
    def mean(self) -> Floats:
        return self.model.likelihood.mean(self.eta)

    @cached_property
    def precisions(self) -> Floats:
        return self.model.response.precisions(self.frame)

    @cached_property
    def unwhitened(self) -> Floats:
        return self.residuals("pearson", weights_of(self.frame))

    @cached_property
    def pearson(self) -> Floats:
        return self.unwhitened if self.whitening is None else self.whitening @ self.unwhitened

    @cached_property
    def whitening(self) -> sparse.csr_array | None:
        """The matrix that makes the fit's AR(1) errors independent, if it has them."""
        if (correlation := self.model.correlation) is None:
            return None
        order, gaps, _, _ = serial_residuals(self.model, self.frame)
        later = np.flatnonzero(np.isfinite(gaps))
        carried, own = correlation.decay.at(gaps[later]), np.ones(self.count)
        own[later] = 1 / np.sqrt(1 - carried**2)
        places = np.append(order, order[later]), np.append(order, order[later - 1])
        return sparse.csr_array((np.append(own, -carried * own[later]), places))

    @property
    def has_normal_innovations(self) -> bool:
        """Whether the whitened residuals have the family's distribution, as the others do."""
        return self.whitening is not None and self.model.family.name == "gaussian"

    def hat_root(self, chosen: Integers) -> Estimates:
        """Its `root` and its `groups` times their transposes are the hat matrix of these rows."""
        if self.whitening is None:
            needed, mixing = chosen, sparse.eye_array(len(chosen), format="csr")
        else:
            own = self.whitening[chosen]
            needed, columns = np.unique(own.indices, return_inverse=True)
            mixing = sparse.csr_array((own.data, columns, own.indptr))
        roots = sparse.diags_array(np.sqrt(self.information[needed] / self.model.scale))
        return self.estimates(needed).combined(sparse.csr_array(mixing @ roots))

    def estimates(self, chosen: Integers) -> Estimates:
        """Of the terms' sum in these rows."""
        model, frame = self.model, self.frame.take(chosen)
        large = is_large(self.count, model.design.n_corner)
        return term_estimates(model, model.predictor.all_terms, frame, large=large)

    def chunks(self) -> list[Integers]:
        return _chunks(self.model, self.frame)

    @cached_property
    def _leverages(self) -> Floats:
        def of_chunk(chosen: Integers) -> Floats:
            found = self.hat_root(chosen)
            shared = row_dots(found.root, found.root)
            return np.array([shared + (found.groups.variances() if found.groups else 0), shared])

        return np.hstack(list(each(of_chunk, self.chunks())))

    @property
    def leverage(self) -> Floats:
        return self._leverages[0]

    @property
    def shared_leverage(self) -> Floats:
        """The part that does not go through the row's own level of a large random effect."""
        return self._leverages[1]

    @cached_property
    def slack(self) -> Floats:
        """One less the leverage: the share of a row's variance that is left in its residual."""
        return np.maximum(1 - self.leverage, 1e-8)

    @property
    def is_binary(self) -> bool:
        """Whether each row is one outcome, which says nothing of its own variance."""
        family = self.model.family
        if isinstance(family, Quantile):
            return True
        return self.model.has_classes or (
            family.takes_trials and bool((self.precisions == 1).all())
        )

    @property
    def is_continuous(self) -> bool:
        return not self.model.family.is_discrete

    @cached_property
    def are_events(self) -> bool:
        """Whether the counts are all 0 or 1, as when each person is followed until an event.

        The Poisson likelihood is then that of the times (Aitkin and Clayton 1980), and the counts
        are not Poisson given the exposure, which the event ends. But y - mean is a martingale: it
        has mean zero, and its square has the mean's mean.
        """
        family = self.model.family
        is_count = family.is_discrete and not (family.takes_trials or self.model.has_classes)
        return is_count and bool((self.y * self.precisions < 1 + 1e-9).all())

    @cached_property
    def _count_variances(self) -> Floats:
        return self.precisions * self.model.family.variance(self.mean)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether some counts expect so little that a single event would swamp the other rows."""
        if self.is_continuous or self.is_binary:
            return False
        return self.are_events or bool(self._count_variances.min() < _SPARSE)

    @cached_property
    def trust(self) -> Floats:
        """The weight of each squared Pearson residual in an average. Their mean is 1."""
        if not self.is_sparse:
            return np.ones(self.count)
        weights = np.minimum(self._count_variances, np.inf if self.are_events else 1)
        return weights / weights.mean()

    @cached_property
    def residual_variance(self) -> float:
        return float(self.trust @ self.pearson**2 / (self.trust @ self.slack))

    def residuals(self, kind: str, weights: Floats) -> Floats:
        return RESIDUALS[kind](self.model.likelihood, self.y, self.eta, weights)

    def standardised(self, chosen: Integers) -> Floats:
        """Quantile residuals, or Pearson's if the family has no distribution; of variance 1."""
        model = self.model
        values = (self.y[chosen], self.eta[:, chosen], self.precisions[chosen])
        if self.has_normal_innovations:
            residuals = self.pearson[chosen] / np.sqrt(model.scale)
        elif has_distribution(model.family):
            residuals = _quantile_residuals(model.likelihood, model.scale, *values, seed=0)
        else:
            residuals = RESIDUALS["pearson"](model.likelihood, *values) / np.sqrt(model.scale)
        return residuals / np.sqrt(self.slack[chosen])

    def sample(self, most: int) -> Integers:
        """The positions of all the rows, or of a fixed random `most` of them, in order."""
        if self.count <= most:
            return np.arange(self.count)
        return np.sort(np.random.default_rng(_OWN_STREAM).choice(self.count, most, replace=False))


def fitted_rows(model: FittedModel, purpose: str) -> FittedRows:
    is_robust = model.is_robust
    model, training = model.model_based, model.rows_for(purpose)
    kept, whole = in_memory(training.rows, purpose).kept, in_memory(training.frames, purpose)
    frame = with_weight(whole)
    eta = fitted_link(model, frame)
    if isinstance(model.likelihood, Density) and model.correlation is None:
        model = with_expected_information(model, frame, eta)
    information = expected_working(model.design, model.likelihood, frame, eta).weights[0, 0]
    positions = np.flatnonzero(kept)[weights_of(whole) > 0]
    return FittedRows(with_others_held(model), frame, positions, eta, information, is_robust)


def with_zeros(values: Floats, frame: Table) -> Floats:
    """From a measure of influence in the rows that have weight. The others have none."""
    placed = np.zeros(frame.n_rows)
    placed[weights_of(frame) > 0] = values
    return placed


def with_expected_information(model: FittedModel, frame: Table, eta: Floats) -> FittedModel:
    """In place of the observed. A hat matrix needs the same weights inside as outside."""
    found, design = model.posterior, model.design
    weights = model.likelihood.working(y_of(frame), eta, weights_of(frame), observed=False).weights
    layout = Layout(design, is_large(frame.n_rows, design.n_corner), found.whitening)
    crosses = (
        layout.rows(frame.take(own)).cross(weights[..., own]) for own in _chunks(model, frame)
    )
    expected = layout.cross_from_rows(reduce(add, crosses))
    found = replace(found, information=expected.plus(BlockDiagonal(RIDGE * expected.diagonal())))
    try:
        covariance = replace(model.covariance, root=found.inverse_root)
    except np.linalg.LinAlgError:
        raise SplinefitError(
            "The fit's expected information is singular, so the rows have no leverage or checks. "
            "See its notes, and try fewer or smaller terms, or another link."
        ) from None
    return replace(model, posterior=found).with_covariance(covariance, None)


def _chunks(model: FittedModel, frame: Table) -> list[Integers]:
    size = chunk_rows(2 * model.design.n_corner)
    return np.split(np.arange(frame.n_rows), range(size, frame.n_rows, size))


def with_others_held(model: FittedModel) -> FittedModel:
    """With the other parameters held, a predictor's covariance gives a hat matrix that fits it."""
    if len(model.design.predictors) == 1:
        return model
    posterior, own = model.posterior, model.design.marks(model.predictor.all_terms)
    curvature = posterior.information.plus(posterior.penalty)
    root = Factorization.of(curvature, posterior.active & own).root.transformed(posterior.whitening)
    return model.with_covariance(replace(model.covariance, root=root), None)


def quantile_residuals(model: FittedModel, frame: Table, seed: int) -> Floats:
    """NaN in rows that have no weight."""
    counting, values = with_weight(frame), np.full(frame.n_rows, np.nan)
    rows = y_of(counting), fitted_link(model, counting), model.response.precisions(counting)
    values[weights_of(frame) > 0] = _quantile_residuals(
        model.likelihood, model.scale, *rows, seed=seed
    )
    return values


def _quantile_residuals(
    likelihood: Likelihood, scale: float, y: Floats, eta: Floats, precisions: Floats, *, seed: int
) -> Floats:
    """Dunn and Smyth (1996): the normal quantile of a draw between P(Y < y) and P(Y <= y)."""
    draws = np.random.default_rng([seed, _OWN_STREAM]).random(len(y))
    return normal_scores(likelihood, scale, y, eta, precisions, draws)


def quantile_bins(values: Floats, count: int) -> Integers:
    """Bins of about equal size. Ties share a bin, so some may be empty."""
    ordered = np.sort(values)
    edges = ordered[np.arange(1, count) * len(values) // count]
    return np.searchsorted(edges, values, side="right")
