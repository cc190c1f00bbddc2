"""The panels of a model's fitted mean, on the scale of the response."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.designs.response import y_of
from splinefit.fitting.model import FittedModel
from splinefit.plots import wording
from splinefit.plots.recipe import recipe_of
from splinefit.plots.tables import Panel
from splinefit.plots.terms import kept_rows, observed_rows, variables_in
from splinefit.terms.term import Block
from splinefit.terms.variables import columns_of


def predictors_of(blocks: Sequence[Block]) -> tuple[str, ...]:
    """The columns behind the terms that are not random."""
    return columns_of(v for block in blocks if block.kind != "random" for v in block.variables)


def mean_panel(model: FittedModel, table: pd.DataFrame, n_axes: int, rug: bool) -> Panel:
    """From a table of `Fit.curve`, whose first `n_axes` columns are a fine grid.

    The responses are drawn only if no column is held fixed, since else the curve is not theirs.
    """
    recipe, names = recipe_of(table), variables_in(table)
    is_held = len({*predictors_of(model.design.terms), *columns_of(model.design.offsets)}) > len(
        names
    )
    whole = f"Fitted mean, total {wording.size_text(sum(map(model.edf_of, model.design.blocks)))}"
    recipe = replace(
        recipe,
        kind="probability" if model.family.takes_trials else "effect",
        x=names[:n_axes],
        by=names[n_axes:],
        y_label=wording.mean_label(model),
        title=recipe.title if is_held else whole,
    )
    rows = kept_rows(model)
    y = None if rows is None or is_held else y_of(rows[1])
    observed = observed_rows(model, model.design.variables, table[names], recipe, y, rug)
    if observed is not None and observed.y is not None and model.family.takes_trials:
        is_binary = np.isin(observed.y, (0, 1)).all()
        observed = replace(observed, classes=wording.class_names(model) if is_binary else None)
    return Panel(table, recipe, observed)
