"""The rows and the table of a calibration curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction, selection
from splinefit.api import questions
from splinefit.api.classes import as_responses
from splinefit.api.pipeline import fit_model
from splinefit.api.tables import described
from splinefit.api.weights import observed_rows
from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Numbers, Table
from splinefit.data.frames import column_names
from splinefit.data.source import in_memory
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.terms.variables import columns_of

_PURPOSE = "a calibration curve without data="
_HAZARD = "(hazard)"  # no variable's key can be this


def calibration_table(
    model: FittedModel, data: Any, weights: Any, random_effects: bool, band: Band, time: Any
) -> pd.DataFrame:
    _check_time(model, time)
    table, frame, predictors = _rows(model, data, weights, random_effects)
    if time is not None:
        hazards = _at_time(model, predictors[0], table, time, "cumulative_hazard", Band())
        time = float(hazards["time"].iloc[0])
        frame = _with_hazards(frame, hazards["estimate"].to_numpy(), time)
    table = table.take(frame.complete() & (weights_of(frame) > 0))
    frame = prediction.scored_rows(model, frame)
    if time is None:
        found = list(selection.regressions(model, frame, predictors))
    else:
        found = [
            selection.regression_of_risk(model, frame, numbers_of(frame[_HAZARD], _HAZARD), time)
        ]
    groups, sampling = _groups(model, table, frame, predictors), model.specification.sampling
    curves = [
        _observed(selection.fit_curve(own, sampling, groups, fit_model), band, time)
        for own in found
    ]
    answer = pd.concat(curves, ignore_index=True)
    if model.has_classes:
        codes = np.repeat(np.arange(len(curves)), [len(curve) for curve in curves])
        answer.insert(0, "class", as_responses(model, codes))
    return described(answer, _recipe(model, found, band, time))


def _check_time(model: FittedModel, time: Any) -> None:
    follow_up = model.response.follow_up
    if follow_up and (follow_up.start or not follow_up.stop):
        raise SplinefitError(
            "A row of matched sets, or of (start, stop] times, has no risk of its own to compare "
            "with. Use the calibration_slope of score()."
        )
    if follow_up and (time is None or np.ndim(time)):
        raise SplinefitError("A Cox model predicts a risk by some time. Give one, as in time=365.")
    if time is not None and not follow_up:
        raise SplinefitError("time= is for a Cox model. Leave it out.")


def _at_time(
    model: FittedModel, predictor: Predictor, table: Table, time: Any, measure: str, band: Band
) -> pd.DataFrame:
    return questions.survival_table(
        model,
        questions.Subjects(predictor, table, [], []),
        time,
        prediction.SurvivalMeasure(measure, ""),
        band,
    )


def _with_hazards(frame: Table, hazards: Floats, time: float) -> Table:
    """Before its stratum's first event a row has none, and is left out."""
    if not (hazards > 0).any():
        raise SplinefitError(
            f"time={time:g} is before the fit's first event, or past its follow-up. Give another."
        )
    column = Numbers(np.where(hazards > 0, hazards, np.nan))
    return frame.with_columns({_HAZARD: column})


def _observed(curve: selection.Curve, band: Band, time: float | None) -> pd.DataFrame:
    if time is None:
        return pd.DataFrame({"predicted": curve.predicted, **curve.means(band)})
    risks = _at_time(curve.model, curve.model.predictor, curve.points, time, "risk", band)
    names = "estimate", "std_error", "conf_low", "conf_high"
    return pd.DataFrame({"predicted": curve.predicted, **{name: risks[name] for name in names}})


def _recipe(
    model: FittedModel, found: Sequence[selection.Regression], band: Band, time: float | None
) -> plots.Recipe:
    recipe = plots.Recipe("effect", ["predicted"], "", band=band.label, diagonal=True)
    if model.has_classes:
        name, subject = model.label_of(model.response.outcomes[0].label), "probability"
        recipe = replace(recipe, by=["class"], labels={"class": name})
    else:
        subject = "probability of " * model.family.takes_trials + plots.wording.outcome(model)
        histogram = plots.histogram_of_rows(found[0].link.mean(found[0].eta))
        recipe = replace(recipe, histogram=[own.tolist() for own in histogram])
    if time is not None:
        subject = f"risk of {subject} by {time:.6g}"
    return replace(recipe, x_label=f"Predicted {subject}", y_label=f"Observed {subject}")


def _rows(
    model: FittedModel, data: Any, weights: Any, random_effects: bool
) -> tuple[Table, Table, list[Predictor]]:
    """The user's columns, the observed frame, and the linear predictors."""
    if data is not None:
        observed = observed_rows(model, data, weights, random_effects)
        variables = [*selection.id_variables(model), *model.design.variables, *model.design.strata]
        names = [name for name in columns_of(variables) if name in column_names(data)]
        return model.design.read(data, names), *observed
    if weights is not None:
        raise SplinefitError("weights= is for the rows of data=. The training rows keep their own.")
    training = model.rows_for(_PURPOSE)
    part = in_memory(training.rows, _PURPOSE)
    predictors = [own if random_effects else own.of_population() for own in model.design.predictors]
    return part.only_kept(part.table), in_memory(training.frames, _PURPOSE), predictors


def _groups(
    model: FittedModel, table: Table, frame: Table, predictors: Sequence[Predictor]
) -> selection.Groups | None:
    """Those whose rows are dependent, once any effects that the fit knows are allowed for."""
    used = [term for own in predictors for term in own.all_terms]
    are_known = all(term in used and not term.is_new(frame).any() for term in model.design.random)
    if are_known and not (model.response.cluster or model.correlation):
        return None
    ids, groups = selection.id_variables(model), None
    if set(columns_of(ids)) <= set(table.columns):
        named = {own.key: replace(own, role="cluster", levels=None).read(table) for own in ids}
        groups = selection.dependent_groups(model, Table(named, table.n_rows))
    if groups is None or groups.count == 1:
        warn(
            "The fit says that rows are dependent, but these have no groups that are independent. "
            "The band treats single rows as such, and may be too narrow."
        )
        return None
    return groups
