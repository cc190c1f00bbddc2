"""The result of `gam`. Its methods are in a file for each of the user's tasks."""

from splinefit.api.fit.answering import Answering
from splinefit.api.fit.checking import Checking
from splinefit.api.fit.converging import Converging
from splinefit.api.fit.describing import Describing
from splinefit.api.fit.locating import Locating
from splinefit.api.fit.plotting import Plotting
from splinefit.api.fit.predicting import Predicting
from splinefit.api.fit.reporting import Reporting
from splinefit.api.fit.saving import Saving
from splinefit.api.fit.scoring import Scoring
from splinefit.api.fit.selecting import Selecting
from splinefit.api.fit.studying import Studying


class Fit(
    Saving,
    Reporting,
    Checking,
    Plotting,
    Answering,
    Selecting,
    Studying,
    Converging,
    Describing,
    Locating,
    Scoring,
    Predicting,
):
    """A fitted model, which never changes. `splinefit.gam` makes it."""

    def __repr__(self) -> str:
        return (
            f"<Fit {self.formula!r}: {self.family.description}, {self.link} link, "
            f"{self.nobs:,} rows, edf {self.edf.sum():.2f}>"
        )
