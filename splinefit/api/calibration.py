"""The rows and the table of a calibration curve."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.pipeline import fit_model
from splinefit.api.tables import described
from splinefit.api.weights import observed_rows
from splinefit.data.columns import Table
from splinefit.data.frames import column_names
from splinefit.data.source import in_memory
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.likelihoods.classes import ClassFamily
from splinefit.plots import wording
from splinefit.plots.histograms import histogram_of_rows
from splinefit.plots.recipe import Recipe
from splinefit.prediction.scores import scored_rows
from splinefit.selection.calibration_curves import calibration_curve, regressions
from splinefit.selection.resampling import Groups, dependent_groups, id_variables
from splinefit.terms.variables import columns_of

_PURPOSE = "a calibration curve without data="


def calibration_table(
    model: FittedModel, data: Any, weights: Any, random_effects: bool, band: Band
) -> pd.DataFrame:
    table, frame, predictors = _rows(model, data, weights, random_effects)
    table = table.take(frame.complete() & (weights_of(frame) > 0))
    frame = scored_rows(model, frame)
    groups = _groups(model, table, frame, predictors)
    found, sampling = list(regressions(model, frame, predictors)), model.specification.sampling
    curves = [pd.DataFrame(calibration_curve(r, sampling, groups, band, fit_model)) for r in found]
    family, name = model.family, model.label_of(model.response.outcomes[0].label)
    recipe = Recipe("effect", ["predicted"], "", band=band.label, diagonal=True)
    if isinstance(family, ClassFamily):
        answer = pd.concat(curves, ignore_index=True)
        codes = np.repeat(np.arange(len(curves)), [len(curve) for curve in curves])
        classes: Any = pd.Index(family.classes)
        answer.insert(0, "class", pd.Series(pd.Categorical.from_codes(codes, classes)))
        recipe, subject = replace(recipe, by=["class"], labels={"class": name}), "probability"
    else:
        (answer,), subject = curves, wording.mean_label(model)
        subject = subject.replace("Probability of", "probability of", family.takes_trials)
        histogram = histogram_of_rows(found[0].link.mean(found[0].eta))
        recipe = replace(recipe, histogram=[own.tolist() for own in histogram])
    recipe = replace(recipe, x_label=f"Predicted {subject}", y_label=f"Observed {subject}")
    return described(answer, recipe)


def _rows(
    model: FittedModel, data: Any, weights: Any, random_effects: bool
) -> tuple[Table, Table, list[Predictor]]:
    """Any columns of ids, the observed frame, and the linear predictors."""
    if data is not None:
        names = [name for name in columns_of(id_variables(model)) if name in column_names(data)]
        observed = observed_rows(model, data, weights, random_effects)
        return model.design.read(data, names, held=True), *observed
    if weights is not None:
        raise SplinefitError("weights= is for the rows of data=. The training rows keep their own.")
    training = model.rows_for(_PURPOSE)
    part = in_memory(training.rows, _PURPOSE)
    predictors = [own if random_effects else own.of_population() for own in model.design.predictors]
    return part.only_kept(part.table), in_memory(training.frames, _PURPOSE), predictors


def _groups(
    model: FittedModel, table: Table, frame: Table, predictors: Sequence[Predictor]
) -> Groups | None:
    """Those whose rows are dependent, once any effects that the fit knows are allowed for."""
    used = [term for own in predictors for term in own.all_terms]
    are_known = all(term in used and not term.is_new(frame).any() for term in model.design.random)
    if are_known and not (model.response.cluster or model.correlation):
        return None
    ids, groups = id_variables(model), None
    if set(columns_of(ids)) <= set(table.columns):
        named = {own.key: replace(own, role="cluster", levels=None).read(table) for own in ids}
        groups = dependent_groups(model, Table(named, table.n_rows))
    if groups is None or groups.count == 1:
        warn(
            "The fit says that rows are dependent, but these have no groups that are independent. "
            "The band treats single rows as such, and may be too narrow."
        )
        return None
    return groups
