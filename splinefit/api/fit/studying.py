"""A fit's linear smoother."""

from splinefit.api.arguments import public
from splinefit.api.fit.core import FitCore
from splinefit.api.smoothers.study import Smoother
from splinefit.prediction.smoothers.linear import ModelMap


class Studying(FitCore):
    @public
    def smoother(self) -> Smoother:
        """The linear smoother behind the fit, at its smoothing parameters and final weights.

        Returns
        -------
        Smoother
            With its matrix, equivalent kernels and eigenvectors.
        """
        return Smoother(ModelMap.of(self._model), self._index)
