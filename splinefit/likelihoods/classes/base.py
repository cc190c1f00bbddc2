"""What the likelihoods of classes share. A response is the position of its class, from 0."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.errors import SplinefitError, listing
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Likelihood
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.quantities import Quantity

Class = str | int | float | bool

NEGLIGIBLE = 1e-7
"""A fitted probability below this stands for zero."""


@dataclass(frozen=True)
class ClassFamily(Family):
    """Each row is in one of the `classes`, which are learned from the data."""

    classes: tuple[Class, ...] = ()

    links = ("logit",)
    known_scale = 1.0
    is_discrete = True
    response_range = "one of the classes that were fitted"
    is_ordered: ClassVar[bool]
    most_classes: ClassVar[int]

    @abstractmethod
    def likelihood(self, n_formulas: int) -> "ClassLikelihood": ...

    @abstractmethod
    def knowing(self, classes: tuple[Class, ...], shares: Floats) -> Self:
        """Ready to fit these classes, which hold these `shares` of the weight."""

    def position_of(self, name: object) -> int:
        """Of a class that the user gave as ``parameter=``, as it is in the data or as text."""
        for k, own in enumerate(self.classes):
            if np.isscalar(name) and name in (own, str(own)):
                return k
        fault = "This is about one class" if name is None else f"There is no class {name!r}"
        raise SplinefitError(f"{fault}. Give parameter= one of {listing(self.classes)}.")

    @property
    def has_likelihood(self) -> bool:
        return True

    @property
    def _has_cdf(self) -> bool:
        return True

    def in_range(self, y: Floats) -> Booleans:
        return (y >= 0) & (y < (len(self.classes) or np.inf))

    def variance(self, mu: Floats) -> Floats:
        """No mean sets the spread of classes."""
        return np.ones_like(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        raise SplinefitError(f"The {self.name} family has classes, and so no mean to compare with.")


class LogOdds(NamedTuple):
    """Of one class against the rest, with derivatives: a row a predictor or an extra parameter."""

    values: Floats
    by_eta: Floats
    by_extra: Floats


class ClassLikelihood(Likelihood):
    """A weight repeats its row. The deviance is minus twice the log likelihood."""

    is_deviance_comparable = True
    lowest_deviance = 0.0

    @property
    @abstractmethod
    def family(self) -> ClassFamily: ...

    @property
    def n_classes(self) -> int:
        return len(self.family.classes)

    @property
    def links(self) -> tuple[Link, ...]:
        return (LINKS["logit"],) * len(self.parameters)

    @property
    def first_is_mean(self) -> bool:
        return False

    @property
    def may_separate(self) -> bool:
        return True

    @abstractmethod
    def log_probabilities(self, eta: Floats) -> Floats:
        """A row a class."""

    @abstractmethod
    def log_odds(self, k: int, eta: Floats) -> LogOdds: ...

    @abstractmethod
    def prediction_set(self, probabilities: Floats, level: float) -> Booleans:
        """Whether each class is among those that hold a new row with probability `level`."""

    def probability_of(self, k: int) -> Quantity:
        return Quantity(
            "probability",
            LINKS["logit"],
            lambda eta: self.log_odds(k, eta).values,
            exact_gradient=lambda eta: np.vstack(self.log_odds(k, eta)[1:]),
        )

    def probabilities(self, eta: Floats) -> Floats:
        return np.exp(self.log_probabilities(eta))

    def drawn_probabilities(self, eta: Floats, extra: Floats) -> Floats:
        """The last axis of both is of draws. By class, row and draw."""
        return self.probabilities(eta)

    def codes(self, y: Floats) -> Integers:
        """A row of no weight may be in a class that was not fitted."""
        return np.minimum(y, self.n_classes - 1).astype(np.intp)

    def of_own_class(self, y: Floats, by_class: Floats) -> Floats:
        return by_class[self.codes(y), np.arange(len(y))]

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        return np.repeat(constants[:, None], len(y), axis=1)

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        return 1e-15 * (null_deviance + weight)

    def mean(self, eta: Floats) -> Floats:
        """The most probable class."""
        best = self.log_probabilities(np.nan_to_num(eta)).argmax(axis=0)
        return np.where(np.isnan(eta).any(axis=0), np.nan, best)

    def is_certain(self, eta: Floats) -> Booleans:
        return self.log_probabilities(eta).max(axis=0, initial=-np.inf) > -NEGLIGIBLE

    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.of_own_class(y, self.log_probabilities(eta))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return weights * self.log_density(y, eta, weights, scale)

    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return -2 * self.log_likelihood(y, eta, weights, 1.0)

    def bulk(self, eta: Floats, weights: Floats, scale: float) -> tuple[Floats, Floats]:
        probabilities, codes = self.probabilities(eta), np.arange(self.n_classes)
        mean = codes @ probabilities
        return mean, np.sqrt(np.sum((codes[:, None] - mean) ** 2 * probabilities, axis=0))

    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        passed = np.cumsum(self.probabilities(eta), axis=0)[:-1] < p
        return np.where(np.isnan(eta).any(axis=0), np.nan, passed.sum(axis=0))
