"""What the results of all the stand-alone smoothers share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.saving import Saveable
from splinefit.api.inputs import training_table, weights_expression
from splinefit.api.lazy import by_partition
from splinefit.arrays import Floats
from splinefit.data.frames import column_names, row_index
from splinefit.data.source import InMemory, in_memory
from splinefit.designs.formulas import read_formula
from splinefit.designs.smoother_design import require_plain
from splinefit.designs.specification import Specification
from splinefit.errors import collecting_notes, require_choice
from splinefit.inference.intervals import SCALES
from splinefit.likelihoods import ExponentialFamily
from splinefit.likelihoods.parameters import likelihood_of
from splinefit.plots.tables import Panel
from splinefit.prediction.predictions import new_frame
from splinefit.prediction.residuals import RESIDUALS
from splinefit.prediction.smoothers.model import (
    Observations,
    RowResults,
    SmoothedModel,
    fit_smoother,
    points_in,
)
from splinefit.prediction.smoothers.smooths import Smooth

Learned = TypeVar("Learned", bound=Smooth)


def smooth_formula(
    name: str,
    method: Callable[[Observations], tuple[Learned, RowResults]],
    formula: str,
    data: Any,
    *,
    model: ExponentialFamily,
    weights: Any = None,
    context: Mapping[str, object] | None,
    most_predictors: int = 1,
) -> tuple[SmoothedModel[Learned], pd.Index[Any]]:
    """Read a formula and its data as `gam` does, and fit `method` to them."""
    with collecting_notes():
        specification = Specification(
            (read_formula(formula, column_names(data), context),),
            likelihood_of(model),
            weights_expression(weights, data, context),
        )
        require_plain(specification.formula, name, most_predictors)
        table = training_table(data, specification.columns, weights)
        return fit_smoother(specification, InMemory(table), method), row_index(data)


@dataclass(frozen=True, eq=False, repr=False)
class SmootherFit(Saveable, ABC, Generic[Learned]):
    _model: SmoothedModel[Learned]
    _index: pd.Index[Any] | None
    """Of the training data, dropped rows included."""

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._model.specification.formula.text

    @property
    def notes(self) -> tuple[str, ...]:
        """What happened while fitting that is worth knowing, including every warning."""
        return self._model.notes

    @property
    def nobs(self) -> int:
        """The number of rows that have no missing value and a weight above zero."""
        return self._model.nobs

    @property
    def fittedvalues(self) -> pd.Series[float]:
        """The fitted means, on the index of the data, with NaN in rows that were dropped."""
        eta = self._model.rows_for("fitted values").results.eta
        return self._by_row(self._model.response_model.mean(eta), "estimate")

    @public
    def residuals(self, kind: str = "deviance") -> pd.Series[float]:
        """The residuals, on the index of the data, with NaN in rows that were dropped.

        Parameters
        ----------
        kind : {"deviance", "pearson", "response", "working"}
            As in R. For an unweighted gaussian fit they are all the same.

        Returns
        -------
        pandas.Series
        """
        require_choice("kind", kind, RESIDUALS)
        rows = self._model.rows_for("residuals")
        y, weights = rows.observed.y, rows.observed.weights
        values = RESIDUALS[kind](
            self._model.specification.likelihood, y, rows.results.eta[None], weights
        )
        return self._by_row(values, "residual")

    @public
    @by_partition
    def predict(self, data: Any, *, scale: str = "response") -> pd.Series[float]:
        """Predict the mean of each row.

        Parameters
        ----------
        data : DataFrame or dict of columns
            The predictors. A row with a missing value gives NaN.
        scale : {"response", "link"}

        Returns
        -------
        pandas.Series
            On the index of `data`.
        """
        require_choice("scale", scale, SCALES)
        eta = self._model.smooth.values(self._new_points(data))
        values = eta if scale == "link" else self._model.response_model.mean(eta)
        return pd.Series(values, index=row_index(data), name="estimate", copy=False)

    def _new_points(self, data: Any) -> Floats:
        design = self._model.design
        return points_in(design, new_frame(design, data, design.variables))

    def _by_row(self, kept_values: Floats, name: str) -> pd.Series[float]:
        kept = in_memory(self._model.rows_for(name).observed.training.rows, name).kept
        values = np.full(len(kept), np.nan)
        values[kept] = kept_values
        return pd.Series(values, index=self._index, name=name)

    @property
    @abstractmethod
    def _smoothness(self) -> str:
        """In a few words, for a title."""

    @abstractmethod
    def _fitted_panel(self) -> Panel:
        """The fitted mean over the data."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.formula!r}: {self.nobs:,} rows, {self._smoothness}>"
