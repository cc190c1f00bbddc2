"""The distribution of a new observation: the family's, averaged over the error of its mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import critical_value
from splinefit.likelihoods import ExponentialFamily, Family
from splinefit.prediction.quantiles import continuous_quantiles, count_quantiles
from splinefit.terms.parts import Part, product_local
from splinefit.terms.term import Block
from splinefit.terms.variables import Variable

_RATIOS = (0.05, 0.25, 1.0, 4.0)
_NODES = (2, 4, 16, 80, 600)
"""Of the quadrature, as the error of the mean passes those ratios to the family's own spread."""
_MOST_HERMITE_NODES = 16
_CELLS = 100_000


def has_distribution(family: Family) -> bool:
    return type(family).cdf is not Family.cdf


def require_distribution(family: Family) -> None:
    if not has_distribution(family):
        raise SplinefitError(
            f"The {family.name} family gives a mean and a variance but no distribution, so it has "
            f"confidence intervals but no prediction intervals. {family._remedy}"
        )


@dataclass(frozen=True, eq=False)
class Predictive:
    """For rows whose linear predictors are normal about `eta`. A weight of zero gives NaN."""

    response: ExponentialFamily
    scale: float
    df: float
    """The residual df."""
    eta: Floats
    std_error: Floats
    weights: Floats

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """With equal tails."""
        if self.response.is_linear:
            margin = critical_value(level, self.df) * self._linear_spread()
            return self.eta - margin, self.eta + margin
        return (
            self._of_mixtures(lambda mixture, _: mixture.quantile((1 - level) / 2)),
            self._of_mixtures(lambda mixture, _: mixture.quantile((1 + level) / 2)),
        )

    def log_density(self, y: Floats) -> Floats:
        if not self.response.is_linear:
            return self._of_mixtures(lambda mixture, rows: mixture.log_density(y[rows]))
        df, spread = self.df, self._linear_spread()
        kernel = -(df + 1) / 2 * np.log1p(((y - self.eta) / spread) ** 2 / df)
        return kernel - np.log(np.sqrt(df) * spread) - special.betaln(df / 2, 0.5)

    def _linear_spread(self) -> Floats:
        weights = np.where(self.weights > 0, self.weights, np.nan)
        return np.sqrt(self.std_error**2 + self.scale / weights)

    @np.errstate(all="ignore")
    def _of_mixtures(self, compute: Callable[["_Mixture", Integers], Floats]) -> Floats:
        """Rows are taken together with others that need as many nodes."""
        response, family = self.response, self.response.family
        mean = response.mean(self.eta)
        spread = np.sqrt(self.scale * family.variance(mean) / self.weights)
        moved = response.mean(self.eta + np.outer([-3, 3], self.std_error))
        grades = np.searchsorted(_RATIOS, np.abs(moved - mean).max(axis=0) / 3 / spread)
        is_usable = (self.weights > 0) & self._is_valid(self.eta, mean)
        results = np.full(len(mean), np.nan)
        for grade, n_nodes in enumerate(_NODES):
            graded, size = np.flatnonzero(is_usable & (grades == grade)), _CELLS // n_nodes
            for start in range(0, len(graded), size):
                rows = graded[start : start + size]
                results[rows] = compute(self._mixture(rows, mean[rows], n_nodes), rows)
        return results

    def _mixture(self, rows: Integers, mean: Floats, n_nodes: int) -> "_Mixture":
        """Nodes at which there is no mean, as past the pole of the inverse link, are left out."""
        nodes, shares = _normal_rule(n_nodes)
        eta = self.eta[rows] + np.outer(nodes, self.std_error[rows])
        means = self.response.mean(eta)
        is_valid = self._is_valid(eta, means)
        shares = shares[:, None] * is_valid
        means, shares = np.where(is_valid, means, mean), shares / shares.sum(axis=0)
        return _Mixture(self.response.family, self.scale, mean, means, shares, self.weights[rows])

    def _is_valid(self, eta: Floats, mean: Floats) -> np.ndarray:
        response = self.response
        in_range = response.family.in_range(mean.ravel()).reshape(mean.shape)
        return in_range & np.isfinite(mean) & (eta > response.link.lowest_eta)


@cache
def _normal_rule(n_nodes: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite for a gentle integrand, and even steps for one that is nearly a step."""
    if n_nodes <= _MOST_HERMITE_NODES:
        return np.polynomial.hermite_e.hermegauss(n_nodes)
    nodes = np.linspace(-5, 5, n_nodes)
    return nodes, np.exp(-(nodes**2) / 2)


@dataclass(frozen=True, eq=False)
class _Mixture:
    """The family at several `means` about a `centre`: a row a node, and a column an observation."""

    family: Family
    scale: float
    centre: Floats
    means: Floats
    shares: Floats
    weights: Floats

    def cdf(self, y: Floats, rows: Integers) -> Floats:
        return np.sum(self._at_nodes(self.family.cdf, y, rows) * self.shares[:, rows], axis=0)

    def log_density(self, y: Floats) -> Floats:
        at_nodes = self._at_nodes(self.family.log_density, y, np.arange(len(y)))
        return special.logsumexp(at_nodes, axis=0, b=self.shares)

    def _at_nodes(self, function: Callable[..., Floats], y: Floats, rows: Integers) -> Floats:
        arrays = np.broadcast_arrays(y, self.means[:, rows], self.weights[rows])
        return function(*map(np.ravel, arrays), self.scale).reshape(arrays[0].shape)

    def quantile(self, p: float) -> Floats:
        family, weights, z = self.family, self.weights, special.ndtri(p)
        own = self.scale * family.variance(self.centre) / weights
        shift = np.sum(self.shares * np.abs(self.means - self.centre), axis=0)
        spread = np.sqrt(own + np.minimum(shift, 10 * np.sqrt(own)) ** 2)
        guess = self.centre + z * spread
        if family.is_discrete:
            counts = count_quantiles(
                lambda count, rows: self.cdf(count / weights[rows], rows),
                p,
                np.maximum(guess * weights, 0),
                spread * weights,
            )
            return np.minimum(counts / weights, 1 if family.takes_trials else np.inf)
        if family.in_range(np.array([-1.0]))[0]:
            return continuous_quantiles(self.cdf, p, guess, spread)
        return self._positive_quantile(p, np.log1p(spread / self.centre))

    def _positive_quantile(self, p: float, log_spread: Floats) -> Floats:
        """Sought on the log scale, unless it falls among exact zeros, as a Tweedie's may."""
        found = np.zeros(len(log_spread))
        above = np.flatnonzero(self.cdf(found, np.arange(len(found))) < p)
        guess = np.log(self.centre) + special.ndtri(p) * log_spread
        logs = continuous_quantiles(
            lambda log_y, rows: self.cdf(np.exp(log_y), above[rows]),
            p,
            guess[above],
            log_spread[above],
        )
        found[above] = np.exp(logs)
        return found


def new_group_variables(model: FittedModel) -> tuple[Variable, ...]:
    """What `new_group_variance` reads of a random effect that is left out."""
    random = [block for block in model.design.blocks if block.kind == "random"]
    return tuple(v for block in random for part in _multipliers(block) for v in part.variables)


def new_group_variance(model: FittedModel, blocks: Sequence[Block], frame: Table) -> Floats:
    """Of the random effects of groups that the fit has not seen, or that are not in `blocks`."""
    variance = np.zeros(frame.n_rows)
    for block in (block for block in model.design.blocks if block.kind == "random"):
        is_new = np.full(frame.n_rows, block not in blocks)
        if block in blocks:
            for group in (variable for variable in block.variables if variable.role == "group"):
                is_new |= group.codes(frame) == len(group.levels or ())
        parts = _multipliers(block)
        multiplier = product_local(parts, frame).values[0] if parts else 1.0
        precision = model.penalty[model.design.slices[block.label]].max()
        variance += is_new * multiplier**2 * model.scale / precision
    return variance


def _multipliers(block: Block) -> list[Part]:
    return [part for part in block.parts if part.variables[0].role != "group"]
