"""The figure of a stand-alone smoother: its curve or surface over the data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefit.api.tables import tidy_table
from splinefit.data.columns import Table
from splinefit.data.source import in_memory
from splinefit.formula import evaluate
from splinefit.inference.intervals import Columns
from splinefit.plots import wording
from splinefit.plots.observed import Observed
from splinefit.plots.recipe import Recipe
from splinefit.plots.tables import Panel
from splinefit.prediction.smoothers.model import SmoothedModel


def smoother_panel(
    model: SmoothedModel[Any],
    shown: Table,
    columns: Columns,
    *,
    title: str,
    band: str = "",
    scale: str = "response",
) -> Panel:
    """`columns` are the fit at the points `shown`. Predictors past the second make panels."""
    table = tidy_table(shown, columns)
    names = list(table.columns[: len(shown.columns)])
    is_mean = scale == "response" or model.response_model.link.name == "identity"
    y_label = wording.mean_label(model) if is_mean else wording.link_scale(model)
    recipe = Recipe("effect", names[:2], y_label, by=names[2:], title=title, band=band)
    if model.training is None:
        return Panel(table, recipe)
    rows = model.training.observed
    counts = rows.weights > 0
    predictors = tidy_table(_as_shown(model, shown).take(counts), {}).set_axis(names, axis=1)
    y = rows.y[counts]
    is_binary = is_mean and model.family.takes_trials and np.isin(y, (0, 1)).all()
    classes = wording.class_names(model) if is_binary else None
    observed = Observed(predictors, y if is_mean else None, classes)
    return Panel(table, replace(recipe, kind="probability") if classes else recipe, observed)


def _as_shown(model: SmoothedModel[Any], shown: Table) -> Table:
    """The kept rows along the same axes, each of which is a column or else a whole predictor."""
    rows = in_memory(model.rows_for("a plot").observed.training.rows, "a plot")
    table = rows.only_kept(rows.table)
    expressions = {variable.label: variable.expression for variable in model.design.variables}
    columns = {
        name: table[name] if name in table.columns else evaluate(expressions[name], table)
        for name in shown.columns
    }
    return Table(columns, table.n_rows)
