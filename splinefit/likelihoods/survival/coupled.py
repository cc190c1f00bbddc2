"""A log likelihood that is no sum over rows, so that its information W in eta is not diagonal.

W is never formed. It multiplies one column at a time, at a cost that is linear in the rows.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple, NoReturn, Protocol

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError
from splinefit.likelihoods.likelihood import Average, Likelihood
from splinefit.likelihoods.links import LINKS, Link


class Outcomes(NamedTuple):
    """Of rows that have weight. Each is at risk after its `start`, up to and at its `stop`."""

    events: Floats
    weights: Floats
    strata: Integers
    start: Floats | None = None
    stop: Floats | None = None


class Derivatives(Protocol):
    """Of the log likelihood in eta, at one value of it."""

    deviance: float
    """Minus twice the log likelihood."""
    expected: Floats
    """Each row's expected events, times its weight. Its score is its events less this."""

    def times(self, column: Floats) -> Floats:
        """W times a column."""

    def information(self, columns: Floats) -> Floats | None:
        """X'WX for X with a row a column, or None if it has no way that is quicker than `times`."""

    def third(self, columns: Iterable[Floats]) -> Floats:
        """The gradient in eta of the sum of u'Wu over the columns u."""

    def score_shares(self, column: Floats) -> Floats:
        """Each row's influence on the score of a column. They add up to that score."""

    def information_shares(self, column: Floats) -> Floats:
        """Each row's part of u'Wu."""


class Coupling(Protocol):
    """Which rows are compared with which."""

    outcomes: Outcomes

    def at(self, eta: Floats) -> Derivatives:
        """Raises OverflowError if eta is too wild to evaluate, as a trial step's may be."""


class CoupledLikelihood(Likelihood):
    """It sees only the differences of eta within sets of rows, and describes no row alone.

    The model keeps an intercept that is not estimated: it makes eta average zero over the rows.
    """

    parameters = ("mu",)
    is_deviance_comparable = True
    couples_rows = True

    title: ClassVar[str]
    method: ClassVar[str]
    quantity: ClassVar[str]
    """That whose ratios exp(eta) gives."""
    remedy: ClassVar[str]
    """For one who asks for the distribution of a row."""

    @abstractmethod
    def coupling(self, outcomes: Outcomes) -> Coupling: ...

    @property
    def links(self) -> tuple[Link, ...]:
        return (LINKS["log"],)

    @property
    def is_canonical(self) -> bool:
        return True

    @property
    def may_separate(self) -> bool:
        return True

    def constants(self, mean: float, average: Average) -> Floats:
        return np.zeros(1)

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        return 1e-13 * (abs(null_deviance) + weight)

    def refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise SplinefitError(
            f"A {self.title} gives a row's relative {self.quantity}, and no distribution of its "
            f"response, which this needs. {self.remedy}"
        )

    working = weight_derivatives = starting_eta = refuse
    variance = deviance_rows = log_likelihood = log_density = cdf = refuse
