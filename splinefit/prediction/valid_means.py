"""Means that a link such as the inverse takes out of the family's range, in rows that are new."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods import Family
from splinefit.likelihoods.links import Link
from splinefit.records import record


@record
class MeanRange:
    link: Link
    family: Family | None
    """None if every linear predictor is valid."""

    @classmethod
    def of(cls, model: FittedModel) -> "MeanRange":
        link, family = model.link, model.family
        is_safe = link.is_unitless and not (family.takes_trials and link.name == "log")
        return cls(link, None if is_safe or model.parameter or model.quantity else family)

    def is_left_by(self, eta: Floats) -> bool:
        if self.family is None:
            return False
        eta = eta[~np.isnan(eta)]
        return not (self.family.in_range(self.link.mean(eta)) & (eta > self.link.lowest_eta)).all()

    def warn(self) -> None:
        warn(f"{self._statement} Do not rely on them, or {self._remedy}")

    def means(self, eta: Floats) -> Floats:
        if self.is_left_by(eta):
            self.warn()
        return self.link.mean(eta)

    def means_and_slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """For an average or a difference, which one infinite mean would leave undefined."""
        if self.family and np.isinf(self.link.mean(eta)).any():
            raise SplinefitError(f"{self._statement} Ask about other values, or {self._remedy}")
        return self.means(eta), self.link.slope(eta)

    @property
    def _statement(self) -> str:
        return f"The {self.link.name} link gives a mean that is impossible in some of these rows."

    @property
    def _remedy(self) -> str:
        return f'fit with link="{"logit" if self.link.name == "log" else "log"}".'
