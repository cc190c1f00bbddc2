"""A fit's checks, its iterations and its linear smoother."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from splinefit import diagnostics, prediction
from splinefit.api.arguments import public
from splinefit.api.columns_at_hand import named_column
from splinefit.api.diagnostics import Diagnostics
from splinefit.api.fit.results import FitResults
from splinefit.api.smoothers.study import Smoother
from splinefit.arrays import Integers


class DiagnosticMethods(FitResults):
    @public
    def check(self, *, time: Any = None, by: Any = None) -> Diagnostics:
        """Look for the faults that make a fit misleading, and say what to do about each.

        The checks are of convergence, separation, basis size (``k``), overdispersion, changing
        variance, autocorrelation, influential rows and concurvity; and where they apply, of
        excess zeros, proportional odds and proportional hazards. One fires only if its fault is
        both beyond chance and large enough to matter. A model without its rows in memory gets those
        that need none, and a note of the rest.

        Parameters
        ----------
        time : str or array-like, optional
            The numbers or dates that put the rows in order, which may have gaps: a column of the
            data, an expression of columns, or a value for each row. It need not be in the formula.
            By default that of ``correlation=``, or else a variable of the model that looks like
            time, and the rows' own order.
        by : str or array-like, optional
            What tells the series apart, such as a subject's id. By default that of
            ``correlation=``, or else the groups of the model's random effects or clusters.

        Returns
        -------
        Diagnostics
            It prints the findings and their remedies, and has a ``table`` and a ``plot()``.
        """
        index = self._index

        def names_of(positions: Integers) -> list[object]:
            return (positions if index is None else index[positions]).tolist()

        times = named_column("time", time, self._model, index, self._data)
        groups = named_column("by", by, self._model, index, self._data)
        return Diagnostics(
            diagnostics.examine(self._model, names_of, times, groups),
            index,
            self._model.specification,
        )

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
        table = pd.DataFrame([asdict(step) for step in self._model.history])
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="iteration"))

    @public
    def smoother(self) -> Smoother:
        """The linear smoother behind the fit, at its smoothing parameters and final weights.

        Returns
        -------
        Smoother
            With its matrix, equivalent kernels and eigenvectors.
        """
        return Smoother(prediction.ModelMap.of(self._model), self._index)
