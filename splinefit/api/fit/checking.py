"""A fit's diagnostics."""

from splinefit.api.arguments import public
from splinefit.api.diagnostics import Diagnostics
from splinefit.api.fit.core import FitCore
from splinefit.arrays import Integers
from splinefit.diagnostics.examination import examine


class Checking(FitCore):
    @public
    def check(self) -> Diagnostics:
        """Look for the faults that make a fit misleading, and say what to do about each.

        The checks are of convergence, separation, basis size (``k``), overdispersion, changing
        variance, autocorrelation in row order, influential rows and concurvity. One fires only if
        its fault is both beyond chance and large enough to matter. A model without its rows in
        memory gets those that need none, and a note of the rest.

        Returns
        -------
        Diagnostics
            It prints the findings and their remedies, and has a ``table`` and a ``plot()``.
        """
        index = self._index

        def names_of(positions: Integers) -> list[object]:
            return (positions if index is None else index[positions]).tolist()

        return Diagnostics(examine(self._model, names_of), index)
