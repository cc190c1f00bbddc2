"""A fit's record of its iterations."""

from dataclasses import asdict

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.core import FitCore


class Converging(FitCore):
    @public
    def convergence(self) -> pd.DataFrame:
        """The iterations of local scoring.

        Returns
        -------
        pandas.DataFrame
            A row each. ``round`` counts the choices of the smoothing parameters, and ``cycles``
            the turns of backfitting through all the terms. ``deviance`` is that after the step,
            and ``change`` is the step's length in standard errors. A model without ``lo`` is not
            backfitted: it has one row, with no cycles and a missing change.
        """
        table = pd.DataFrame([asdict(step) for step in self._model.estimate.history])
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="iteration"))
