"""The distribution of a new observation: the family's, averaged over the error of its mean."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import critical_values
from splinefit.likelihoods import Family, Likelihood
from splinefit.likelihoods.quantiles import quantiles_from_cdf
from splinefit.linalg import row_dots
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable

_RATIOS = (0.05, 0.25, 1.0, 4.0)
_NODES = (2, 4, 16, 80, 600)
"""Of the quadrature, as the error of the mean passes those ratios to the family's own spread."""
_MOST_HERMITE_NODES = 16
_FURTHER_NODES = 9
"""For a second linear predictor."""
_GREATEST_LEVELLING_ERROR = 1.0
"""A greater one comes from the side on which the likelihood is flat, and nothing changes."""
_CELLS = 100_000


def has_distribution(family: Family) -> bool:
    return family._has_cdf


def require_distribution(family: Family) -> None:
    if not has_distribution(family):
        raise SplinefitError(
            f"The {family.name} family gives {family._gives} but no distribution, so it has "
            f"confidence intervals but no prediction intervals. {family._remedy}"
        )


@record
class Predictive:
    """For rows whose linear predictors are normal about `eta`. A weight of zero gives NaN."""

    likelihood: Likelihood
    scale: float
    df: Floats | float
    """Of each row's whole variance, which is mostly the residual df."""
    eta: Floats
    covariance: Floats
    """Among each row's linear predictors."""
    weights: Floats

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """With equal tails."""
        if self.likelihood.is_linear:
            margin = critical_values(level, self.df) * self._linear_spread()
            return self.eta[0] - margin, self.eta[0] + margin
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def quantile(self, p: float) -> Floats:
        """This and `probability` take the scale as known."""
        return self._of_mixtures(lambda mixture, _: mixture.quantile(p))

    def probability(self, y: Floats) -> Floats:
        """Of a lower response, with half that of an equal one."""
        return self._of_mixtures(lambda mixture, rows: mixture.probability(y[rows]))

    def log_density(self, y: Floats) -> Floats:
        if not self.likelihood.is_linear:
            return self._of_mixtures(lambda mixture, rows: mixture.log_density(y[rows]))
        df, spread = self.df, self._linear_spread()
        kernel = -(df + 1) / 2 * np.log1p(((y - self.eta[0]) / spread) ** 2 / df)
        return kernel - np.log(np.sqrt(df) * spread) - special.betaln(df / 2, 0.5)

    def _linear_spread(self) -> Floats:
        weights = np.where(self.weights > 0, self.weights, np.nan)
        return np.sqrt(self.covariance[0, 0] + self.scale / weights)

    @np.errstate(all="ignore")
    def _of_mixtures(self, compute: Callable[["_Mixture", Integers], Floats]) -> Floats:
        """Rows are taken together with others that need as many nodes."""
        likelihood, step = self.likelihood, np.zeros_like(self.eta)
        step[0] = 3 * np.sqrt(self.covariance[0, 0])
        mean, spread = likelihood.bulk(self.eta, self.weights, self.scale)
        moved = [
            likelihood.bulk(self.eta + own, self.weights, self.scale)[0] for own in (-step, step)
        ]
        ratios = np.abs(moved - mean).max(axis=0) / 3 / spread
        if not likelihood.family._has_cdf:  # its spread may not be known
            ratios = np.where(np.isnan(spread), _RATIOS[2], ratios)
        grades = np.searchsorted(_RATIOS, ratios)
        is_usable = (self.weights > 0) & is_valid(likelihood, self.eta)
        results = np.full(len(mean), np.nan)
        for grade, n_nodes in enumerate(_NODES):
            nodes, shares = _product_rule(n_nodes, len(self.eta))
            graded, size = (
                np.flatnonzero(is_usable & (grades == grade)),
                max(_CELLS // len(shares), 1),
            )
            for start in range(0, len(graded), size):
                rows = graded[start : start + size]
                results[rows] = compute(self._mixture(rows, nodes, shares), rows)
        return results

    def _mixture(self, rows: Integers, nodes: Floats, shares: Floats) -> "_Mixture":
        """Nodes at which there is no mean, as past the pole of the inverse link, are left out."""
        centre, root = self.eta[:, rows], _upper_root(self.covariance[:, :, rows])
        for k in self.likelihood.levelling:
            root[k] /= np.maximum(
                np.sqrt(self.covariance[k, k, rows]) / _GREATEST_LEVELLING_ERROR, 1
            )
        errors = np.einsum("abn,bj->ajn", root, nodes)
        has_mean = is_valid(self.likelihood, centre[:, None] + errors)
        shares = shares[:, None] * has_mean
        eta, shares = centre[:, None] + errors * has_mean, shares / shares.sum(axis=0)
        return _Mixture(self.likelihood, self.scale, centre, eta, shares, self.weights[rows])


def is_valid(likelihood: Likelihood, eta: Floats) -> Booleans:
    """Whether each column of `eta` has a distribution."""
    mean = likelihood.mean(eta)
    in_range = likelihood.family.in_range(mean.ravel()).reshape(mean.shape)
    return in_range & np.isfinite(mean) & (eta[0] > likelihood.link.lowest_eta)


def _upper_root(covariance: Floats) -> Floats:
    """Of each row's, so that the first of the nodes moves the first linear predictor alone."""
    root, left = np.zeros_like(covariance), covariance.copy()
    for j in reversed(range(len(root))):
        root[: j + 1, j] = left[: j + 1, j] / np.sqrt(np.maximum(left[j, j], np.finfo(float).tiny))
        left -= root[:, None, j] * root[:, j]
    return root


@cache
def _product_rule(n_nodes: int, n_predictors: int) -> tuple[Floats, Floats]:
    """A row of nodes for each linear predictor, and the weight of each column."""
    (first, shares), (later, others) = _normal_rule(n_nodes), _later_rule(n_predictors - 1)
    nodes = np.vstack([first.repeat(len(others)), np.tile(later, len(first))])
    return nodes, np.outer(shares, others).ravel()


def _later_rule(size: int) -> tuple[Floats, Floats]:
    """A grid in several dimensions would be huge. Two nodes on each axis are exact for a cubic."""
    if size == 0:
        return np.empty((0, 1)), np.ones(1)
    if size == 1:
        nodes, shares = _normal_rule(_FURTHER_NODES)
        return nodes[None], shares
    return np.sqrt(size) * np.hstack([np.eye(size), -np.eye(size)]), np.ones(2 * size)


def _normal_rule(n_nodes: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite for a gentle integrand, and even steps for one that is nearly a step."""
    if n_nodes <= _MOST_HERMITE_NODES:
        return np.polynomial.hermite_e.hermegauss(n_nodes)
    nodes = np.linspace(-5, 5, n_nodes)
    return nodes, np.exp(-(nodes**2) / 2)


@record
class _Mixture:
    """The distribution at several `eta` about a `centre`: by predictor, node and observation."""

    likelihood: Likelihood
    scale: float
    centre: Floats
    eta: Floats
    shares: Floats
    weights: Floats

    def cdf(self, y: Floats, rows: Integers) -> Floats:
        return np.sum(self._at_nodes(self.likelihood.cdf, y, rows) * self.shares[:, rows], axis=0)

    def probability(self, y: Floats) -> Floats:
        rows = np.arange(len(y))
        below = self._at_nodes(self.likelihood.probability_below, y, rows)
        return (np.sum(below * self.shares, axis=0) + self.cdf(y, rows)) / 2

    def log_density(self, y: Floats) -> Floats:
        at_nodes = self._at_nodes(self.likelihood.log_density, y, np.arange(len(y)))
        return special.logsumexp(at_nodes, axis=0, b=self.shares)

    def _at_nodes(self, function: Callable[..., Floats], y: Floats, rows: Integers) -> Floats:
        count, eta = len(self.shares), self.eta[:, :, rows].reshape(len(self.eta), -1)
        values = function(np.tile(y, count), eta, np.tile(self.weights[rows], count), self.scale)
        return values.reshape(count, len(rows))

    def quantile(self, p: float) -> Floats:
        likelihood, weights = self.likelihood, self.weights
        if likelihood.family.takes_trials and (weights == 1).all():  # it is 0 or 1
            return 1.0 * (self.cdf(np.zeros(len(weights)), np.arange(len(weights))) < p)
        centre, own = likelihood.bulk(self.centre, weights, self.scale)
        shift = np.sum(self.shares * np.abs(self.centres - centre), axis=0)
        spread = np.hypot(own, np.minimum(shift, 10 * own))
        wanted = np.full(len(centre), p)
        return quantiles_from_cdf(self.cdf, wanted, likelihood.family, weights, centre, spread)

    @property
    def centres(self) -> Floats:
        eta, weights = self.eta.reshape(len(self.eta), -1), np.tile(self.weights, len(self.shares))
        return self.likelihood.bulk(eta, weights, self.scale)[0].reshape(self.shares.shape)


def new_group_variables(model: FittedModel) -> tuple[Variable, ...]:
    """What `new_group_variance` reads of a random effect that is left out."""
    parts = (part for term in model.design.terms if term.is_random for part in term.effect_parts)
    return tuple(variable for part in parts for variable in part.variables)


def new_group_root(model: FittedModel, term: Term, frame: Table) -> Floats:
    """`Term.new_group_root` at the model's scale, in complete rows."""
    sd = np.sqrt(model.scale)
    fitted = model.penalty_parameters_of(term), model.coefficients_of(term) / sd
    return sd * term.new_group_root(frame, *fitted)


def new_groups(
    model: FittedModel, predictor: Predictor, frame: Table
) -> Iterator[tuple[Term, Booleans]]:
    """For each random effect, the rows whose groups the fit has not seen, or are left out."""
    for term in (t for t in model.about(predictor.parameter).predictor.terms if t.is_random):
        is_in = term in predictor.all_terms
        yield term, term.is_new(frame) if is_in else np.ones(frame.n_rows, dtype=bool)


def new_group_variance(model: FittedModel, predictor: Predictor, frame: Table) -> Floats:
    variance = np.zeros(frame.n_rows)
    for term, is_new in new_groups(model, predictor, frame):
        if is_new.any():
            variance[is_new] += np.sum(new_group_root(model, term, frame.take(is_new)) ** 2, axis=0)
    return variance


def predictive_covariance(
    model: FittedModel, predictors: Sequence[Predictor], frame: Table, estimates: list[Estimates]
) -> Floats:
    """Among the linear predictors of each complete row, with the effects of any new groups."""
    covariance = np.array([[row_dots(a.root, b.root) for b in estimates] for a in estimates])
    for k, (predictor, own) in enumerate(zip(predictors, estimates, strict=True)):
        covariance[k, k] = own.std_errors() ** 2 + new_group_variance(model, predictor, frame)
    return covariance
