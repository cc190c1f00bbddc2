"""A fit's summary, and the three tidy tables of R's broom."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from splinefit import diagnostics, prediction
from splinefit.api.arguments import public
from splinefit.api.classes import likeliest_columns
from splinefit.api.fit.predictions import PredictionMethods
from splinefit.api.group_effects import group_effects_table
from splinefit.api.inputs import new_responses
from splinefit.api.summary import Summary
from splinefit.api.tables import free_names
from splinefit.bases.options import flag
from splinefit.data.frames import column_names, row_index, to_pandas
from splinefit.data.matrices import Matrix, side_by_side
from splinefit.data.series import only_column
from splinefit.data.source import in_memory
from splinefit.designs.response import y_of
from splinefit.errors import SplinefitError, require_choice
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.intervals import (
    require_level,
)
from splinefit.inference.summary_tables import (
    Labelled,
    TermRow,
    coefficient_columns,
    summary_tables,
)
from splinefit.summaries.gam import describe_gam
from splinefit.terms.variables import columns_of

_ON_RATIO_SCALE = ["estimate", "conf_low", "conf_high"]


class SummaryMethods(PredictionMethods):
    @public
    def summary(self, *, level: float = 0.95) -> Summary:
        """What was modelled, how well it fits, and a test of each term.

        Parameters
        ----------
        level : float, default 0.95
            Of the intervals for coefficients and for the standard deviations of random effects.

        Returns
        -------
        Summary
            Print it, or take its DataFrames ``terms``, ``coefficients`` and ``random_effects``.

        Examples
        --------
        >>> import splinefit as sf
        >>> fit = sf.gam("wage ~ s(year, 4) + s(age, 5) + education", sf.datasets.load("wage"))
        >>> round(float(fit.summary().terms.loc["s(year)", "p_nonlinear"]), 2)
        0.35
        """
        tables = summary_tables(self._model, require_level(level))
        frames = {
            "terms": partial(_terms_frame, tables.terms),
            "coefficients": partial(_frame, tables.coefficients),
            "random_effects": partial(_frame, tables.random_effects),
        }
        if tables.cuts is not None:
            frames["cuts"] = partial(_frame, tables.cuts)
        return Summary(describe_gam(self._model, tables), frames)

    @public
    def group_effects(
        self, term: str | None = None, *, level: float = 0.95, parameter: str | None = None
    ) -> pd.DataFrame:
        """Each group's departure from the population on the link scale, as lme4's ``ranef`` gives.

        The errors come from the covariance of all the coefficients, so unlike lme4's they include
        the uncertainty of the fixed effects. A ``bs="fs"`` term gives each curve's level and slope.

        Parameters
        ----------
        term : str, optional
            A label from `edf`, or a column, which stands for all the terms that it groups. By
            default, every random effect.
        level : float, default 0.95
        parameter : str, optional
            Of a model with several formulas, give only this parameter's terms.

        Returns
        -------
        pandas.DataFrame
            A row for each effect of each group: the ``term``, the factor (``group``) and its
            ``level``, the ``effect``, ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``.
        """
        return group_effects_table(self._model, term, require_level(level), parameter)

    @public
    def tidy(
        self, kind: str | None = None, *, level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """A table of the summary, with the labels in a column ``term``, as broom gives it.

        Parameters
        ----------
        kind : {"terms", "coefficients", "random_effects"}, optional
            By default, the terms if there is a smooth or a random effect, and else the
            coefficients. Here those include the columns of regression splines.
        level : float, default 0.95
        exponentiate : bool, default False
            Whether coefficients and their intervals are ratios. As in broom, ``std_error`` stays
            on the link scale.

        Returns
        -------
        pandas.DataFrame
        """
        model = self._model
        if kind is None:
            is_parametric = len(model.design.parametric) == len(model.design.all_terms)
            kind = "coefficients" if is_parametric or exponentiate else "terms"
        require_choice("kind", kind, ("terms", "coefficients", "random_effects"))
        flag("exponentiate", exponentiate)
        if kind != "coefficients":
            if exponentiate:
                raise SplinefitError('exponentiate=True is for kind="coefficients".')
            return getattr(self.summary(level=level), kind).reset_index()
        at = model.design.positions(term for term in model.reported if term.is_parametric)
        columns, names = coefficient_columns(model, at, level), model.design.column_names
        table = pd.DataFrame({"term": [names[j] for j in at], **columns})
        if exponentiate:
            for name in model.likelihood.parameters:
                prediction.require_ratio(model.about(name), "link")
            with np.errstate(over="ignore"):
                table[_ON_RATIO_SCALE] = np.exp(table[_ON_RATIO_SCALE])
        return table

    @public
    def glance(self) -> pd.DataFrame:
        """The fit in one row, with the same columns for every model, so that rows can be stacked.

        Returns
        -------
        pandas.DataFrame
            ``nobs``, ``n_dropped``, the total ``edf``, ``df_resid``, ``deviance``,
            ``null_deviance``, ``deviance_explained`` (R squared for least squares), ``scale``,
            ``llf``, ``aic``, ``bic`` and ``converged``.
        """
        explained = 1 - self.deviance / self.null_deviance if self.null_deviance else math.nan
        if self._model.likelihood.couples_rows:  # there is no saturated model
            explained = math.nan
        row = {
            "nobs": self.nobs,
            "n_dropped": self._model.n_dropped,
            "edf": float(self.edf.sum()),
            "df_resid": self.df_resid,
            "deviance": self.deviance,
            "null_deviance": self.null_deviance,
            "deviance_explained": explained,
            **{name: getattr(self, name) for name in ("scale", "llf", "aic", "bic", "converged")},
        }
        return pd.DataFrame([row])

    @public
    def augment(self, data: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """A copy of the data, with the fit's values for each row in new columns.

        Parameters
        ----------
        data : DataFrame or dict of columns, optional
            By default, the training rows of the columns that the model uses.
        level : float, default 0.95

        Returns
        -------
        pandas.DataFrame
            It gains the columns of `predictions`, and ``residual``, which is the response less the
            ``estimate``, if the response is there. The training rows also gain ``leverage`` and
            ``cooks_distance``. A new column whose name is taken gains a ``_``. A Cox model's
            ``residual`` is the martingale residual, of the training rows alone. Classes have none.
        """
        model = self._model
        if data is None:
            table = in_memory(model.rows_for("augment()").rows, "augment()").table
            columns = {
                name: column.entries if isinstance(column, Matrix) else to_pandas(column)
                for name, column in table.columns.items()
            }
            frame = pd.DataFrame(side_by_side(columns), index=self._index)
            added = _training_values(model, level)
        else:
            frame = _as_pandas(data)
            predicted = self.predictions(data, level=level)
            added = {name: predicted[name].values for name in predicted.columns}
            has_response = set(columns_of(model.response.outcomes)) <= set(column_names(data))
            if has_response and not (model.likelihood.couples_rows or model.has_classes):
                added["residual"] = y_of(new_responses(model, data)) - added["estimate"]
        free = free_names(added, map(str, frame.columns))
        return frame.assign(**{free[name]: values for name, values in added.items()})


def _terms_frame(term_rows: Sequence[TermRow]) -> pd.DataFrame:
    columns = {
        "basis": [row.term.description for row in term_rows],
        "size": np.array([row.term.size for row in term_rows], dtype=int),
        "edf": [row.edf for row in term_rows],
        "ref_df": [row.test.ref_df or np.nan for row in term_rows],
        "statistic": [row.test.statistic for row in term_rows],
        "p_value": [row.test.p_value for row in term_rows],
        "p_nonlinear": [row.nonlinearity.p_value for row in term_rows],
    }
    return pd.DataFrame(columns, index=pd.Index([row.term.label for row in term_rows], name="term"))


def _frame(table: Labelled) -> pd.DataFrame:
    return pd.DataFrame(table.columns, index=pd.Index(table.labels, name="term"), copy=True)


def _as_pandas(data: Any) -> pd.DataFrame:
    index = row_index(data)  # which refuses what is not a table in memory
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        columns = {name: only_column(x) for name, x in data.items()}
        return pd.DataFrame(side_by_side(columns), index=index)
    import narwhals as nw

    return nw.from_native(data, eager_only=True).to_pandas()


def _training_values(model: FittedModel, level: float) -> dict[str, Any]:
    """For every row of the data, with NaN in those that were dropped."""
    training, band = model.rows_for("augment()"), Band(level)
    kept, frame = in_memory(training.rows, "").kept, in_memory(training.frames, "")
    if model.has_classes:
        columns = likeliest_columns(model, frame, model.design.predictors, band)
    else:
        model = model.answering(None, "response")
        columns = prediction.prediction_columns(
            model, frame, [model.predictor], band, "response", None
        )
    if model.likelihood.couples_rows:
        columns |= diagnostics.event_columns(model)
    else:
        rows = diagnostics.fitted_rows(model.about(None), "augment()")
        if not model.has_classes:
            columns["residual"] = y_of(frame) - columns["estimate"]
        columns["leverage"] = diagnostics.with_zeros(rows.leverage, frame)
        columns["cooks_distance"] = diagnostics.with_zeros(diagnostics.cooks_distances(rows), frame)
    places = np.where(kept, kept.cumsum() - 1, -1)
    places[np.flatnonzero(kept)[prediction.undetermined_rows(model, frame)]] = -1
    return {name: take(own, places, allow_fill=True) for name, own in columns.items()}
