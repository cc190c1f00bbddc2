"""The whole distribution of a response: quantiles, centiles, their chart, and simulation."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from splinefit import plots, prediction
from splinefit.api.arguments import generator, public
from splinefit.api.centile_chart import centile_panels
from splinefit.api.fit.results import FitResults
from splinefit.api.inputs import left_out_of, new_rows, under_own_names
from splinefit.api.lazy import by_partition
from splinefit.api.weights import new_precisions, observed_rows
from splinefit.arrays import Floats
from splinefit.bases.options import flag, is_number, whole_number
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, is_dask, row_index
from splinefit.data.source import refuse_dask
from splinefit.designs.design import Predictor
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.classes import ClassFamily
from splinefit.terms.limits import require_matrix
from splinefit.terms.variables import columns_of, make_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USUAL = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)


class DistributionMethods(FitResults):
    @public
    def quantiles(
        self,
        data: Any,
        probabilities: float | Sequence[float] = _USUAL,
        *,
        weights: Any = None,
        random_effects: bool = True,
    ) -> pd.DataFrame:
        """The quantiles of each row's fitted distribution, as for a reference range.

        They are at the estimates. A prediction interval also allows for the errors of those.

        Parameters
        ----------
        data : DataFrame or dict of columns
            As for `predict`. The table that `curve` returns will do.
        probabilities : float or list of float
            Between 0 and 1. By default, those of the 3rd to the 97th centiles.
        weights : str, number or sequence, optional
            The weights or binomial trials of the new observations. By default they are read from
            `data` as they were in training.
        random_effects : bool, default True
            If False, or for a group that the fit has not seen, the distribution is that of all
            groups together, so it includes the spread between them.

        Returns
        -------
        pandas.DataFrame
            On the index of `data`, with a column a probability. A binomial's are proportions.
        """
        prediction.centiles.require_responses(self.family, "quantiles", in_order=True)
        wanted = _probabilities(probabilities)
        return self._quantiles(data, wanted=wanted, weights=weights, random_effects=random_effects)

    @by_partition
    def _quantiles(
        self, data: Any, *, wanted: Floats, weights: Any, random_effects: bool
    ) -> pd.DataFrame:
        model = self._model
        require_matrix(len(row_index(data)), len(wanted), "Ask for fewer probabilities.")
        found = prediction.centiles.quantiles(
            model, *_rows(model, data, weights, random_effects), wanted
        )
        return _responses(model, found.T, data, pd.Index(wanted, name="probability"))

    @public
    @by_partition
    def centiles(
        self, data: Any, *, weights: Any = None, random_effects: bool = True
    ) -> pd.DataFrame:
        """Where each row's response lies in its fitted distribution.

        Parameters
        ----------
        data : DataFrame or dict of columns
            The predictors and the response.
        weights, random_effects
            As for `quantiles`.

        Returns
        -------
        pandas.DataFrame
            On the index of `data`. The ``centile``, from 0 to 100, is the percentage of such rows
            with a lower response, and half of those with an equal one. The ``z_score`` has the
            same centile in the standard normal distribution.
        """
        model = self._model
        prediction.centiles.require_responses(model.family, "centiles", in_order=True)
        if weights is None and model.response.weights_repeat_rows:
            weights = 1  # they do not change a row's own distribution, so need not be in the data
        frame, predictors = observed_rows(model, data, weights, random_effects)
        prediction.require_in_range(model, frame.take(frame.complete()))
        z = prediction.centiles.z_scores(model, frame, predictors)
        return pd.DataFrame({"centile": 100 * special.ndtr(z), "z_score": z}, index=row_index(data))

    @public
    @plots.one_at_a_time
    def plot_centiles(
        self,
        variable: str,
        probabilities: float | Sequence[float] = _USUAL,
        *,
        by: str | Sequence[str] | Mapping[str, Any] | None = None,
        given: Mapping[str, Any] | None = None,
        weights: float | None = None,
        ax: Any = None,
    ) -> "Figure":
        """Draw the `quantiles` along a variable, as in a growth chart.

        The training rows are drawn too, unless a predictor is held fixed.

        Parameters
        ----------
        variable : str
        probabilities : float or list of float
            As for `quantiles`.
        by, given
            As for `curve`, but each group has a panel. If neither is given, and the model's other
            predictors are factors with at most four combinations, those are the groups.
        weights : number, optional
            The weight or the trials of a new observation, if the fit has them.
        ax : matplotlib Axes, or a list or array of them, optional
            One for each panel. By default, a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        prediction.centiles.require_responses(self.family, "centile chart", in_order=True)
        wanted = np.sort(_probabilities(probabilities))
        return plots.plot_centiles(
            centile_panels(self._model, variable, wanted, by, given, weights), ax
        )

    @public
    def simulate(
        self,
        data: Any,
        *,
        size: int = 1000,
        weights: Any = None,
        random_effects: bool = True,
        coefficient_uncertainty: bool = False,
        seed: Any = 0,
    ) -> pd.DataFrame:
        """Draw new responses for some rows. `draws` gives their means.

        With a `correlation`, each series is a new one, and `data` needs its time and its id.

        Parameters
        ----------
        data, weights
            As for `quantiles`.
        size : int, default 1000
        random_effects : bool, default True
            A group that the fit has seen keeps its effect. Any other gets a new one in each draw,
            the same in all its rows. If False every group does, and without the column of groups
            each row is its own.
        coefficient_uncertainty : bool, default False
            Whether each draw has its own coefficients, from their posterior distribution. The
            scale, any shape and the variances of random effects stay at their estimates.
        seed : int or numpy.random.Generator, default 0

        Returns
        -------
        pandas.DataFrame
            On the index of `data`, with a column a draw. A binomial's are proportions.
        """
        model, rng = self._model, generator(seed)
        prediction.centiles.require_responses(model.family, "simulation", in_order=False)
        size = whole_number("size", size, 1, prediction.MOST_DRAWS)
        is_uncertain = flag("coefficient_uncertainty", coefficient_uncertainty)
        if is_dask(data):
            refuse_dask("simulation")
        frame, predictors = _rows(model, data, weights, random_effects)
        n_values = max(frame.n_rows * len(predictors), model.design.size * is_uncertain)
        require_matrix(n_values, size, "Ask for fewer draws.")
        data = under_own_names(data)
        if series := model.response.series:
            in_time = make_frame(
                series.variables, model.design.read(data, columns_of(series.variables))
            )
            frame = frame.with_columns(in_time.columns)
        ids = columns_of(v for term in model.design.terms for v in term.group_variables)
        table = model.design.read(
            data, [name for name in ids if name in column_names(data)], held=True
        )
        drawn = prediction.simulate(
            model, predictors, table, frame, size, rng, is_uncertain=is_uncertain
        )
        return _responses(model, drawn, data, pd.RangeIndex(size, name="draw"))


def _probabilities(given: Any) -> Floats:
    values = np.ravel(np.array(given, dtype=object))
    if not (len(values) and all(is_number(p) and 0 < p < 1 for p in values)):
        raise SplinefitError(
            f"probabilities must be between 0 and 1, such as [0.03, 0.5, 0.97], not {given!r}."
        )
    return pd.unique(values.astype(float))


def _rows(
    model: FittedModel, data: Any, weights: Any, random_effects: bool
) -> tuple[Table, list[Predictor]]:
    without = left_out_of(model, data)
    frame, predictors = new_rows(model, data, random_effects, observed=True, without=without)
    return prediction.with_precisions(frame, new_precisions(model, data, weights)), predictors


def _responses(
    model: FittedModel, values: Floats, data: Any, columns: "pd.Index[Any]"
) -> pd.DataFrame:
    """Classes are given by their names."""
    if isinstance(family := model.family, ClassFamily):
        is_text = not all(map(is_number, family.classes))
        names = np.array([*family.classes, np.nan], dtype=object if is_text else float)
        values = names[np.nan_to_num(values, nan=-1).astype(np.intp)]
    return pd.DataFrame(values, index=row_index(data), columns=columns, dtype=values.dtype)
