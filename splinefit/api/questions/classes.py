"""A question about classes is asked of each in turn, and the answers are put in one table."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api.classes import CLASS, as_responses
from splinefit.errors import collecting_notes
from splinefit.fitting.model import FittedModel

Method = TypeVar("Method", bound=Callable[..., pd.DataFrame])


def for_each_class(method: Method, scale: str = "response") -> Method:
    """Let a fit's method answer for all the classes, unless its ``parameter=`` names one.

    `scale` is that of a method that has no such option.
    """
    parameters = inspect.signature(method).parameters
    usual = {"scale": scale, "average": False} | {name: p.default for name, p in parameters.items()}

    @functools.wraps(method)
    def of_each(fit: Any, *args: Any, parameter: Any = None, **options: Any) -> pd.DataFrame:
        asked = usual | options
        own_scale = asked["scale"] or ("link" if asked["exponentiate"] else "response")
        return by_class(
            fit._model,
            lambda name: method(fit, *args, parameter=name, **options),
            parameter,
            of_probabilities=asked["average"] is not False or own_scale == "response",
        )

    return cast(Method, of_each)


def for_each_log_odds(method: Method) -> Method:
    return for_each_class(method, "link")


def by_class(
    model: FittedModel,
    answer: Callable[[Any], pd.DataFrame],
    parameter: object,
    *,
    of_probabilities: bool,
) -> pd.DataFrame:
    """`answer` takes a class. On the link scale, ordered classes have one answer for them all."""
    if not model.has_classes:
        return answer(parameter)
    family = prediction.classes_of(model).family
    if family.is_ordered and not of_probabilities:
        return answer(parameter)
    asked = list(range(0 if of_probabilities else 1, len(family.classes)))
    if parameter is not None:
        asked = [family.position_of(parameter)]
    with collecting_notes():  # so that each warning comes once
        tables = [answer(family.classes[k]) for k in asked]
    labels = as_responses(model, np.repeat(asked, [len(table) for table in tables]))
    return _stacked(tables, labels, plots.outcome(model))


def _stacked(tables: list[pd.DataFrame], labels: Any, response: str) -> pd.DataFrame:
    recipes = list(map(plots.recipe_of, tables))
    recipe, table = recipes[0], pd.concat(tables, ignore_index=True)
    name = CLASS
    while name in table:
        name += "_"
    table.attrs = dict(tables[0].attrs)
    if recipe.kind == "forest":
        table.insert(1, name, labels)
        if len(tables) == 1:
            titles = [recipe.title, *(f"{response} = {own}" for own in labels[:1])]
            return replace(recipe, title=", ".join(filter(None, titles))).attach(table)
        # Its figure and its printed table tell the classes apart by `given`.
        pairs = zip(table["given"], labels, strict=True)
        table["given"] = [f"{given}, {response} = {own}".removeprefix(", ") for given, own in pairs]
        order = np.argsort(pd.factorize(table["variable"])[0], kind="stable")
        return table.iloc[order].reset_index(drop=True)
    results = table.columns.get_indexer(pd.Index(["ref", "value", "estimate"]))
    table.insert(int(results[results >= 0].min()), name, labels)
    are_alike = all(own.remarks == recipe.remarks for own in recipes)
    return replace(
        recipe,
        by=[*recipe.by, name],
        panels=[name] * bool(recipe.by and len(tables) > 1),
        labels={**recipe.labels, name: response},
        remarks=recipe.remarks * are_alike,
        fills_panel=len(tables) > 2 and not recipe.by,
    ).attach(table)
