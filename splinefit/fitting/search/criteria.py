"""What smoothing parameters minimise. Each criterion is in the units of a log likelihood."""

import math
from typing import ClassVar, Protocol

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.fitting.loss import Loss
from splinefit.fitting.penalties import Derivatives, Penalties
from splinefit.fitting.pirls import PenalizedFit
from splinefit.fitting.scale import Profiled, ScaleProfile
from splinefit.fitting.search.sensitivity import Sensitivity
from splinefit.linalg import Bordered, Factorization, Symmetric
from splinefit.records import record

METHODS = ("REML", "ML", "GCV")


class Criterion(Protocol):
    counts_edf: ClassVar[bool]
    """If so it needs the expected information. A Laplace approximation needs the observed."""

    def value(self, loss: Loss, fit: PenalizedFit, values: Floats) -> float:
        """`values` are the parameters of the fit's penalty."""

    def weighting(self, fit: PenalizedFit) -> Symmetric:
        """G, such that the criterion feels a change in the information A through trace(G A)."""

    def derivatives(self, loss: Loss, sensitivity: Sensitivity) -> Derivatives: ...

    def conventional(self, value: float) -> tuple[str, float]:
        """The name and the form in which a value is usually reported."""


@record
class MarginalLikelihood:
    """Minus the log of the Laplace approximation (Wood 2011).

    REML integrates out all the coefficients, and ML only the penalized ones.
    """

    penalties: Penalties
    scale: ScaleProfile
    restricted: bool
    maximised: Booleans | None = None
    """Unpenalized coefficients that REML does not integrate out either."""
    information: Bordered | None = None
    """If given, it takes the place of the observed information."""
    counts_edf: ClassVar[bool] = False

    def value(self, loss: Loss, fit: PenalizedFit, values: Floats) -> float:
        posterior = self.factorization(fit).log_determinant + loss.unseen_change(fit.coefficients)
        prior = self.penalties.log_determinant(values, fit.penalty)
        return self.profiled(loss, fit).value + (posterior - prior) / 2

    def profiled(self, loss: Loss, fit: PenalizedFit) -> Profiled:
        return self.scale.at(fit.penalized_deviance + loss.noise)

    def weighting(self, fit: PenalizedFit) -> Symmetric:
        return self.factorization(fit).inverse

    def derivatives(self, loss: Loss, sensitivity: Sensitivity) -> Derivatives:
        fit = sensitivity.fit
        profiled = self.profiled(loss, fit)
        D1, D2 = sensitivity.penalized_deviance()
        posterior1, posterior2 = sensitivity.log_determinant
        prior1, prior2 = sensitivity.penalty.log_determinant
        return (
            profiled.slope * D1 + (posterior1 - prior1) / 2,
            profiled.slope * D2 + profiled.curvature * np.outer(D1, D1) + (posterior2 - prior2) / 2,
        )

    def conventional(self, value: float) -> tuple[str, float]:
        return "REML" if self.restricted else "ML", value

    @property
    def integrates_all(self) -> bool:
        """Whether it is made of the fit's own factorization."""
        return self.restricted and self.maximised is None and self.information is None

    def factorization(self, fit: PenalizedFit) -> Factorization:
        """Of the coefficients that are integrated out."""
        if self.integrates_all:
            return fit.factorization
        H, penalties = (
            (self.information or fit.optimum.information).plus(fit.penalty),
            self.penalties,
        )
        if self.maximised is not None:
            return Factorization.of(H, penalties.active & ~self.maximised)
        return Factorization.of(H, penalties.active if self.restricted else penalties.is_penalized)


@record
class PredictionError:
    """Generalized cross-validation (Craven and Wahba 1979), or UBRE if the scale is known."""

    penalties: Penalties
    n_rows: int
    known_scale: float | None
    gamma: float
    counts_edf: ClassVar[bool] = True

    def value(self, loss: Loss, fit: PenalizedFit, values: Floats) -> float:
        deviance, edf = self._deviance_and_edf(loss, fit)
        if self.known_scale is not None:
            return deviance / (2 * self.known_scale) + self.gamma * edf
        n, left = self.n_rows, self.n_rows - self.gamma * edf
        return n / 2 * math.log(n * deviance / left**2) if left > 1e-3 else math.inf

    def weighting(self, fit: PenalizedFit) -> Symmetric:
        return _covariance(fit).sandwich(fit.penalty)

    def derivatives(self, loss: Loss, sensitivity: Sensitivity) -> Derivatives:
        deviance, edf = self._deviance_and_edf(loss, sensitivity.fit)
        D1, D2 = sensitivity.deviance()
        edf1, edf2 = _edf_derivatives(sensitivity)
        if self.known_scale is not None:
            by_deviance, by_edf, bends = 1 / (2 * self.known_scale), self.gamma, np.zeros_like(D2)
        else:
            n = self.n_rows
            by_deviance, by_edf = n / (2 * deviance), n * self.gamma / (n - self.gamma * edf)
            bends = by_edf**2 / n * np.outer(edf1, edf1) - by_deviance * np.outer(D1, D1 / deviance)
        return by_deviance * D1 + by_edf * edf1, by_deviance * D2 + by_edf * edf2 + bends

    def conventional(self, value: float) -> tuple[str, float]:
        if self.known_scale is None:
            return "GCV", math.exp(2 * value / self.n_rows)
        return "UBRE", self.known_scale * (2 * value / self.n_rows - 1)

    def _deviance_and_edf(self, loss: Loss, fit: PenalizedFit) -> tuple[float, float]:
        edf = self.penalties.active.sum() - _covariance(fit).traces(fit.penalty)
        unseen = loss.unseen_change(fit.coefficients)
        return fit.optimum.deviance + loss.noise, float(edf) + unseen


def _covariance(fit: PenalizedFit) -> Symmetric:
    return (fit.expected or fit.factorization).inverse


def _edf_derivatives(sensitivity: Sensitivity) -> tuple[Floats, Floats]:
    """Of trace(V A), which is the number of coefficients less trace(V S). Here G is V S V."""
    V = _covariance(sensitivity.fit)
    direct = V.traces(sensitivity.penalty.first)
    first, second = sensitivity.traces()
    mixed, pairs = sensitivity.penalty_pair_traces(V), sensitivity.pair_traces(V)
    return first - direct, second - sensitivity.penalty.second_traces(
        V
    ) + mixed + mixed.T - pairs - pairs.T
