"""The tables of a curve's heights and comparisons."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from splinefit.api.questions.question import Question, read_one
from splinefit.api.tables import value_text
from splinefit.bases.options import flag
from splinefit.data.columns import Column
from splinefit.data.frames import to_pandas
from splinefit.errors import SplinefitError, require_choice
from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import (
    SCALES,
    on_response_scale,
)
from splinefit.plots import wording
from splinefit.prediction.contrasts import Measure, default_reference
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.extrapolation import warn_of_levels
from splinefit.prediction.survival.hazards import varying_time
from splinefit.prediction.valid_means import MeanRange


def curve_table(question: Question, scale: str) -> pd.DataFrame:
    columns = question.intervals(question.reference_grid.estimates)
    warn_of_inestimable(question.count_missing(columns["estimate"]))
    if scale == "response":
        if (valid := MeanRange.of(question.model)).is_left_by(columns["estimate"]):
            valid.warn()
        columns = on_response_scale(columns, question.model.link)
    return question.answer(columns, quantity(question.model, scale))


def quantity(model: FittedModel, scale: str) -> str:
    if scale == "link":
        return wording.link_scale(model)
    return "probability of " * model.family.takes_trials + wording.subject(model)


def reference_of(question: Question, name: str, ref: object) -> Column:
    model, axis = question.model, question.reference_grid.axes[name]
    return default_reference(model, axis) if ref is None else read_one(model, axis, ref, "ref")


def comparison_label(measure: Measure, name: str, reference: Column) -> str:
    label = measure.ratio.capitalize() or f"Difference in {quantity(measure.model, measure.scale)}"
    return f"{label} against {measure.model.label_of(name)} = {value_text(reference)}"


def comparison_table(
    question: Question, name: str, reference: Column, scale: str, exponentiate: bool
) -> pd.DataFrame:
    """The answer at each point, against the same point with the column `name` at `reference`."""
    require_choice("scale", scale, SCALES)
    flag("exponentiate", exponentiate)
    model = question.model
    if name == varying_time(model):
        raise SplinefitError(
            f"The baseline hazard takes any effect of {name} itself, so two times cannot be "
            f'compared. For the hazard ratio of x over time, use difference("{name}", by="x").'
        )
    measure = Measure(model, scale, exponentiate, bool(question.reference_grid.averaged_over))
    label = comparison_label(measure, name, reference)
    question = replace(question, compared=name).changing_with(name, measure.working_scale)
    grid = question.reference_grid
    against = grid.moved(question.rows, name, reference)
    grid.require_defined(against)
    differences = partial(grid.differences, name=name, reference=reference)
    columns = measure.reported(question.intervals(differences, tested=True))
    warn_of_inestimable(question.count_missing(columns["estimate"]))
    warn_of_levels(grid, question.rows, question.chosen, against)
    ref = to_pandas(reference.take(np.zeros(len(columns["estimate"]), dtype=np.intp)))
    return question.answer(
        {"ref": ref, **columns},
        label,
        against,
        reference=float(exponentiate),
        log_y=bool(exponentiate),
    )
