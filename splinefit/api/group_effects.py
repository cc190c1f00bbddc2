"""The table of each group's effects."""

from typing import Any

import numpy as np
import pandas as pd

from splinefit.data.frames import to_pandas
from splinefit.data.levels import as_level, level_text
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.group_effects import group_effects
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_NAMES = ["term", "group", "level", "effect"]
_RESULTS = ["estimate", "std_error", "conf_low", "conf_high"]


def group_effects_table(
    model: FittedModel, asked: object, level: float, parameter: str | None
) -> pd.DataFrame:
    """A model without random effects has no rows."""
    tables = [
        pd.DataFrame({**_names_of(term), "effect": effect, **columns})
        for term in _chosen(model, asked, parameter)
        for effect, columns in group_effects(model, term, level).items()
    ]
    if not tables:
        return pd.DataFrame(columns=_NAMES + _RESULTS).astype(dict.fromkeys(_RESULTS, float))
    return pd.concat(tables, ignore_index=True)


def _chosen(model: FittedModel, asked: object, parameter: str | None) -> list[Term]:
    model.about(parameter)  # which refuses an unknown one
    terms = [
        term
        for formula, own in zip(model.formulas, model.design.predictors, strict=True)
        if parameter in (None, own.parameter)
        for term in own.in_order_of(formula)
        if term.is_random
    ]
    if asked is None:
        return terms
    grouped = [term for term in terms if str(asked) in columns_of(term.group_variables)]
    terms = grouped or [model.find(asked, parameter)]
    if not any(term.named_effects for term in terms):
        cause = "a whole curve for each group" if terms[0].is_random else "no groups"
        raise SplinefitError(
            f"{terms[0].label} has {cause}, and so no table of effects. Use "
            f"partial_effect({terms[0].label!r})."
        )
    return terms


def _names_of(term: Term) -> dict[str, Any]:
    """One factor's levels are as in the data. Those of several are joined by colons."""
    factors = term.group_points().shown.columns
    levels = [np.asarray(to_pandas(own), dtype=object) for own in factors.values()]
    if len(levels) > 1:
        texts = ([level_text(as_level(value)) for value in own] for own in levels)
        levels = [np.array(list(map(":".join, zip(*texts, strict=True))), dtype=object)]
    return {"term": term.label, "group": ":".join(factors), "level": levels[0]}
