"""The result of `gam`. Its methods are in a file for each of the user's tasks."""

from splinefit.api.fit.distributions import DistributionMethods
from splinefit.api.fit.lags import LagMethods
from splinefit.api.fit.locations import LocationMethods
from splinefit.api.fit.probabilities import ProbabilityMethods
from splinefit.api.fit.ratings import RatingMethods
from splinefit.api.fit.reports import ReportMethods
from splinefit.api.fit.saving import Saveable
from splinefit.api.fit.selection import SelectionMethods
from splinefit.api.fit.survival import SurvivalMethods
from splinefit.api.fit.validation import ValidationMethods


class Fit(
    Saveable,
    ReportMethods,
    ProbabilityMethods,
    ValidationMethods,
    DistributionMethods,
    SelectionMethods,
    LagMethods,
    LocationMethods,
    RatingMethods,
    SurvivalMethods,
):
    """A fitted model, which never changes. `splinefit.gam` makes it."""

    def __repr__(self) -> str:
        return (
            f"<Fit {self._model.specification.text!r}: {self.family.description}, "
            f"{self.link} link, {self.nobs:,} rows, edf {self.edf.sum():.2f}>"
        )
