"""What a Cox model says of the time to an event."""

from typing import Any

import pandas as pd

from splinefit import prediction
from splinefit.api import questions
from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.bases.options import flag
from splinefit.errors import SplinefitError, require_choice
from splinefit.inference.smoothing_uncertainty import band_for


class SurvivalMethods(FitResults):
    @public
    def survival(
        self,
        data: Any = None,
        times: Any = None,
        *,
        measure: str = "survival",
        along: str | None = None,
        at: Any = None,
        by: Any = None,
        given: Any = None,
        ref: Any = None,
        exponentiate: bool = False,
        average: Any = False,
        weights: Any = None,
        random_effects: bool = True,
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
    ) -> pd.DataFrame:
        """A Cox model's survival curves, with bands that include the error of the baseline hazard.

        Parameters
        ----------
        data : DataFrame or dict of columns, optional
            Rows that each get a curve, or with ``average=True`` one for them all. Without it,
            `along`, `by` and `given` name some columns, and the others are held as in `curve`.
        times : number, duration or sequence, optional
            By default 0, the event times (or about 200 if there are more) and the end of
            follow-up. Past the end of its stratum's follow-up, an answer is NaN.
        measure : {"survival", "risk", "cumulative_hazard", "rmst"}
            The risk is one less survival. "rmst" is the restricted mean survival time: the area
            under the curve up to each time.
        along, at : str and sequence, optional
            A column to vary and its values, as in `curve`: age, for five-year risk against age.
        by, given
            As for `curve`. They may name the columns of ``strata()``.
        ref : value or dict, optional
            Give differences from this value of the first column of `by`, or else of `along`. A
            dict such as ``{"age": 50}`` names the column.
        exponentiate : bool, default False
            With `ref`, give ratios, such as risk ratios.
        average : bool or DataFrame, default False
            Whether to standardise over the training rows, or over these. All the rows are given
            the values of `along`, `by` and `given` in turn, and keep their others. So `by` compares
            like with like, as in `difference`. For a subgroup's own curve, give its rows.
        weights
            As for `curve`.
        random_effects
            As for `predict`, for the rows of `data`.
        level, smoothing_uncertainty
            As for `curve`.
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds all the rows of the table at once.

        Returns
        -------
        pandas.DataFrame
            Each row of `data` in turn, under its own label, at each time: the columns that vary,
            ``time``, ``estimate``, ``std_error``, ``conf_low``, ``conf_high`` and the held
            columns. An interval is made on the scale of the log cumulative hazard. A comparison
            also has ``ref``, ``statistic`` and ``p_value``. `splinefit.plot` draws it.
        """
        model = self._model
        if not prediction.has_times(model):
            raise SplinefitError(
                f"survival() is for a Cox model, and this is a {model.family.name} fit. Write "
                "Surv(time, event) on the left of the formula."
            )
        require_choice("measure", measure, prediction.MEASURES)
        asked = band_for(model, level, band, smoothing_uncertainty)
        if flag("exponentiate", exponentiate) and ref is None:
            raise SplinefitError("exponentiate=True gives a ratio to a reference. Give ref= too.")
        averaging, named = questions.Averaging(average, weights), (along, at, by, given, ref)
        if data is not None and averaging.is_of_training:
            data, averaging = None, questions.Averaging(data, weights)
        if data is not None and (averaging or any(own is not None for own in named)):
            raise SplinefitError(
                "Each row of data gets a curve of its own, so along=, at=, by=, given=, ref= and "
                "other rows in average= have no use. Leave out data, or add average=True."
            )
        if data is not None:
            subjects = questions.given_rows(model, data, flag("random_effects", random_effects))
        elif averaging and not flag("random_effects", random_effects):
            raise SplinefitError(
                "In an average each row keeps its random effects. To leave them out, give rows "
                "without the groups' columns."
            )
        else:
            subjects = questions.named_points(model, *named, averaging)
        told = prediction.SurvivalMeasure(
            measure, "" if ref is None else "ratio" if exponentiate else "difference"
        )
        return questions.survival_table(model, subjects, times, told, asked)
