"""The panels of a model's fitted mean, on the scale of the response."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.designs.response import y_of
from splinefit.fitting.model import FittedModel
from splinefit.plots import wording
from splinefit.plots.maps import as_map
from splinefit.plots.recipe import recipe_of
from splinefit.plots.tables import Panel
from splinefit.plots.terms import kept_rows, observed_rows, variables_in
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of


def predictors_of(terms: Sequence[Term]) -> tuple[str, ...]:
    """The columns behind the terms that are not random."""
    return columns_of(v for term in terms if not term.is_random for v in term.variables)


def mean_panel(model: FittedModel, table: pd.DataFrame, n_axes: int, rug: bool) -> Panel:
    """From a table of `Fit.curve`, whose first `n_axes` columns are a fine grid.

    The responses are drawn only if no column is held fixed, since else the curve is not theirs.
    """
    recipe, names = recipe_of(table), variables_in(table)
    classes = recipe.by[-1:] if model.has_classes else []
    names = [name for name in names if name not in classes]
    is_held = len(
        {*predictors_of(model.predictor.terms), *columns_of(model.predictor.offsets)}
    ) > len(names)
    is_held |= any(isinstance(term, SummedTerm) for term in model.predictor.terms)
    edf = sum(map(model.edf_of, model.predictor.all_terms))
    whole = f"Fitted {model.subject}, total {wording.size_text(edf)}"
    recipe = replace(
        recipe,
        kind="probability" if model.family.takes_trials else "effect",
        x=names[:n_axes],
        by=[*names[n_axes:], *classes],
        y_label=wording.mean_label(model),
        title=recipe.title if is_held else whole,
    )
    recipe = as_map(recipe, model.predictor.terms, table)
    rows = kept_rows(model)
    y = None if rows is None or is_held or model.parameter or classes else y_of(rows[1])
    observed = observed_rows(model, model.predictor.variables, table[names], recipe, y, rug)
    if observed is not None and observed.y is not None and model.family.takes_trials:
        is_binary = np.isin(observed.y, (0, 1)).all()
        observed = replace(observed, classes=wording.class_names(model) if is_binary else None)
    return Panel(table, recipe, observed)
