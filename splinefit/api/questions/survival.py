"""The table of ``survival()``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.questions.question import held_title
from splinefit.api.questions.survival_subjects import Subjects
from splinefit.api.tables import described, free_names, value_text
from splinefit.arrays import Floats
from splinefit.data.columns import Numbers
from splinefit.data.frames import read_column, to_pandas
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.coupled.baseline import MOST_ROBUST_BLOCKS
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import Columns
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.plots.recipe import Recipe
from splinefit.plots.wording import outcome
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.survival.curves import Curves
from splinefit.prediction.survival.hazards import (
    Hazards,
    baseline_of,
    event_times,
    follow_up_of,
)
from splinefit.prediction.survival.measures import MEASURES, SurvivalMeasure, values_and_errors
from splinefit.terms.limits import require_matrix

_CURVE_TIMES = 200
_TIMES_AT_ONCE = 250
MOST_SIMULTANEOUS_TIMES = 2_000
_TIME = "time"


def _read_times(model: FittedModel, times: Any, subjects: Subjects) -> Floats:
    """By default 0, the event times and the end of follow-up, which give the whole curve."""
    if times is None and subjects.along:
        raise SplinefitError(f"Along {subjects.along}, say by what time, as in times=1825.")
    if times is None:
        baseline = baseline_of(model)
        return np.union1d(event_times(baseline, _CURVE_TIMES), [0, baseline.ends.max()])
    column = read_column(times if np.ndim(times) else [times], "times")
    values = column.values if isinstance(column, Numbers) else np.empty(0)
    if not (len(values) and (values >= 0).all() and np.isfinite(values).all()):
        raise SplinefitError(
            "times= takes one or more numbers from 0, in the units of the model's time, or "
            "durations, which count in days."
        )
    return values


def _columns(
    model: FittedModel,
    subjects: Subjects,
    times: Floats,
    measure: SurvivalMeasure,
    band: Band,
    causes: set[str],
) -> Columns:
    """For each point in turn, at each time. `causes` gains the reasons for any that are missing."""
    n_points, baseline = subjects.points.n_rows, baseline_of(model)
    require_matrix(4 * n_points, len(times), "Ask for fewer rows or fewer times.")
    if band.kind == "simultaneous" and len(times) > MOST_SIMULTANEOUS_TIMES:
        raise SplinefitError(
            f"A simultaneous band takes up to {MOST_SIMULTANEOUS_TIMES:,} times. Ask for fewer."
        )
    wide = widened(model, band)

    def pieces(own: Floats) -> Iterator[Estimates]:
        hazards = Hazards(wide, baseline, own, measure.name == "rmst")
        curves = Curves(hazards, subjects.predictor, measure.name == "risk", causes)
        return subjects.pieces(curves, measure)

    batches = np.split(times, range(_TIMES_AT_ONCE, len(times), _TIMES_AT_ONCE))
    found = [values_and_errors(pieces(own)).reshape(2, n_points, len(own)) for own in batches]
    values, errors = np.concatenate(found, axis=2).reshape(2, -1)
    multiplier = band.multiplier(model.test_df, lambda: pieces(times))
    return measure.columns(values, errors, np.tile(times, n_points), multiplier, model.test_df)


def _warn(model: FittedModel, causes: set[str], n_missing: int) -> None:
    baseline, label = baseline_of(model), follow_up_of(model).strata_label
    if "past" in causes:
        ends = f"{baseline.ends.max():.6g}"
        if baseline.ends.min() < baseline.ends.max():
            ends = f"{baseline.ends.min():.6g} to {ends}, by {label}"
        warn(f"Survival is missing past the end of follow-up, which is at {ends}.")
    if "strata" in causes:
        warn(f"Survival is missing for a combination of {label} that no training row had.")
    warn_of_inestimable(n_missing * ("estimable" in causes))
    if model.is_robust and baseline.root is None:
        warn(
            f"With over {MOST_ROBUST_BLOCKS:,} strata and intervals of time, the error of the "
            "baseline hazard takes the rows to be independent. That of the coefficients does not."
        )


def survival_table(
    model: FittedModel,
    subjects: Subjects,
    asked: Any,
    measure: SurvivalMeasure,
    band: Band,
) -> pd.DataFrame:
    """At the times that were `asked` for, or else for as long as each curve goes."""
    times, causes = _read_times(model, asked, subjects), set[str]()
    results: dict[str, Any] = {_TIME: np.tile(times, subjects.points.n_rows)}
    rows = np.repeat(np.arange(subjects.points.n_rows), len(times))
    if subjects.against is not None:
        results["ref"] = to_pandas(subjects.against[subjects.compared].take(rows))
    results |= _columns(model, subjects, times, measure, band, causes)
    _warn(
        model,
        causes - {"past"} if asked is None else causes,
        int(np.isnan(results["estimate"]).sum()),
    )
    names = free_names(subjects.shown, results)
    shown = {names[name]: to_pandas(subjects.points[name].take(rows)) for name in subjects.shown}
    first = {names[name]: shown.pop(names[name]) for name in subjects.varying}
    table = pd.DataFrame({**first, **results, **shown})
    if subjects.index is not None:
        table.index = subjects.index[rows]
    if asked is None:
        is_known = ~np.isnan(results["estimate"]).reshape(-1, len(times))
        goes_on = np.logical_or.accumulate(is_known[:, ::-1], axis=1)[:, ::-1]
        table = table[(goes_on | ~goes_on[:, :1]).ravel()]
        table = table if subjects.index is not None else table.reset_index(drop=True)
    return described(table, _recipe(model, subjects, times, measure, band, names))


def _recipe(
    model: FittedModel,
    subjects: Subjects,
    times: Floats,
    measure: SurvivalMeasure,
    band: Band,
    names: dict[str, str],
) -> Recipe:
    """Against time, unless a column was named to go along, or there is only one time."""
    stop, varying = follow_up_of(model).stop, [names[name] for name in subjects.varying]
    assert stop is not None
    time, has_one = model.label_of(stop.label), len(np.unique(times)) == 1
    x = names[subjects.along] if subjects.along else varying[0] if has_one and varying else _TIME
    by = [name for name in [*varying, *[_TIME] * (not has_one)] if name != x]
    label = MEASURES[measure.name] + f" of {outcome(model)}" * (measure.name == "risk")
    if measure.comparison and subjects.against is not None:
        label = f"{measure.comparison} {'of' if measure.comparison == 'ratio' else 'in'} {label}"
        reference = value_text(subjects.against[subjects.compared])
        label += f" against {model.label_of(subjects.compared)} = {reference}"
    if has_one:
        label += f", {'at' if measure.name == 'survival' else 'by'} {time} = {times[0]:.6g}"
    held = [name for name in subjects.shown if name not in subjects.varying]
    averaged = subjects.population.description if subjects.population else ""
    recipe = Recipe(
        "effect",
        [x],
        label[0].upper() + label[1:],
        by=by,
        title=held_title(model, subjects.points, held, averaged),
        band=band.label,
        reference={"": None, "difference": 0.0, "ratio": 1.0}[measure.comparison],
        log_y=measure.comparison == "ratio",
        variables=names,
        is_stepped=x == _TIME and measure.name != "rmst",
    ).for_model(model)
    return replace(recipe, labels={**recipe.labels, _TIME: time})
