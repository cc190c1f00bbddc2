"""Several models side by side, as a report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit import Fit
from splinefit.api.fit.reports import forest_pictures
from splinefit.api.questions.reported import Options, with_common_quartiles
from splinefit.api.reported_effects import Effects, reported_effects
from splinefit.diagnostics.counts import event_count
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.plots.drawing.canvas import one_at_a_time
from splinefit.plots.overlay import overlay
from splinefit.plots.tables import table_panel
from splinefit.plots.wording import outcome
from splinefit.prediction.reference_grid import Axis
from splinefit.reports.content import Chapter, Picture, report_of
from splinefit.reports.tables import side_by_side
from splinefit.reports.writing import checked_path, write_report
from splinefit.selection.comparability import require_same_observations
from splinefit.summaries.document import Section
from splinefit.summaries.numbers import decimals

_MOST_MODELS = 8


@public
@one_at_a_time
def report(
    fits: Mapping[Any, Fit] | Sequence[Fit],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    at: Mapping[str, Any] | None = None,
    ref: Mapping[str, Any] | None = None,
    per: Any = None,
    by: Any = None,
    given: Mapping[str, Any] | None = None,
    average: Any = False,
    weights: Any = None,
    scale: str = "link",
    exponentiate: bool | None = None,
    level: float = 0.95,
) -> Path:
    """Write the effects of several models side by side in one table, with their methods.

    Each further parameter that has a formula, and each multinomial class, has a table of its own.

    Parameters
    ----------
    fits : dict or list of Fit
        Up to eight. The keys head the columns, as in ``{"Crude": a, "Adjusted": b}``.
    path, title
        As for `Fit.report`.
    at, ref, per, by, given, average, weights, scale, exponentiate, level
        As for `Fit.effects`. A variable that is named need not be in every model. If their rows
        differ, a number is compared at its quartiles in the first model that has it.

    Returns
    -------
    pathlib.Path
    """
    named, target = _named(fits), checked_path(path)
    values = {"at": at, "ref": ref, "per": per, "by": by, "given": given}
    measure = {"average": average, "weights": weights, "scale": scale}
    options = {**values, **measure, "exponentiate": exponentiate, "level": level}
    effects = _comparable_effects(named, options)
    parts = [
        [own for own in effects if own.part == part]
        for part in dict.fromkeys(own.part for own in effects)
    ]
    models = {name: fit._model for name, fit in named.items()}
    has_aic = _have_comparable_likelihoods(list(models.values()))
    facts = {name: dict(_facts(fit, has_aic)) for name, fit in named.items()}
    captions = (
        []
        if has_aic
        else ["No AIC is given: the models differ in their rows, weights or kind of response."]
    )
    tables = [_section(parts[0], facts, level, captions)]
    tables += [_section(own, {}, level, []) for own in parts[1:]]
    pictures = [picture for i, own in enumerate(parts) for picture in _forest(own, i)]
    methods = {own.name: own.table.attrs["methods"] for own in reversed(effects)}
    outcomes = " and ".join(dict.fromkeys(map(outcome, models.values())))
    content = report_of(
        f"Models of {outcomes}" if title is None else str(title),
        Chapter("Effects", tables=tables, pictures=pictures),
        Chapter("Methods", facts=[(name, methods[name]) for name in named]),
        Chapter("Notes", notes=[f"{n}: {note}" for n, own in models.items() for note in own.notes]),
    )
    write_report(content, target)
    return target


def _named(fits: object) -> dict[str, Fit]:
    if isinstance(fits, list | tuple):
        fits = {f"Model {i}": fit for i, fit in enumerate(fits, 1)}
    if not (isinstance(fits, Mapping) and all(isinstance(fit, Fit) for fit in fits.values())):
        raise SplinefitError(
            'report takes fits from sf.gam by name, as in {"Crude": a, "Adjusted": b}. For the '
            "whole report of one, use fit.report(path)."
        )
    named = {str(name): fit for name, fit in fits.items()}
    if len(named) < len(fits):
        raise SplinefitError("Two of the fits have names that read alike. Rename one.")
    if not 0 < len(named) <= _MOST_MODELS:
        raise SplinefitError(
            f"A table has from 1 to {_MOST_MODELS} models, and this would have {len(named):,}."
        )
    return named


def _section(
    effects: list[Effects], facts: dict[str, dict[str, str]], level: float, captions: list[str]
) -> Section:
    """Of one parameter or class. A model that lacks it has a column only for its `facts`."""
    tables = dict.fromkeys(facts, effects[0].table[:0])
    tables |= {own.name: own.table for own in effects}
    titles = {own.name: own.title for own in effects}
    return side_by_side(tables, titles, facts, level, captions)


def _forest(effects: list[Effects], position: int) -> list[Picture]:
    drawn = {own.name: table_panel(own.table) for own in effects if len(own.table)}
    if len({panel.recipe.y_label for panel in drawn.values()}) != 1:
        return []
    return forest_pictures(overlay(drawn), effects[0].title, f"-{position + 1}" * bool(position))


def _comparable_effects(fits: Mapping[str, Fit], options: Options) -> list[Effects]:
    """A model that drops more rows has other quartiles, which would give it lines of its own."""
    effects, common = reported_effects(fits, options), options
    for name in dict.fromkeys(name for own in effects for name in own.table["variable"]):
        having = [own for own in effects if _contrasts(own.table, name)]
        contrasts = [_contrasts(own.table, name) for own in having]
        is_uneven = all(len(own) == 1 for own in contrasts) and len(set().union(*contrasts)) > 1
        if is_uneven and _has_quartiles(name, [own.model for own in having], options):
            first = having[0]
            tried = fits[first.name].effects(
                **with_common_quartiles(first.options, name, first.model)
            )
            if _contrasts(tried, name) == contrasts[0]:  # unlike a threshold's
                common = with_common_quartiles(common, name, first.model)
    return effects if common is options else reported_effects(fits, common)


def _contrasts(table: pd.DataFrame, name: str) -> set[str]:
    return set(table["contrast"][table["variable"] == name]) - {""}


def _has_quartiles(name: str, models: list[FittedModel], options: Options) -> bool:
    per = options.get("per")
    has_step = name in per if isinstance(per, Mapping) else per is not None
    return not has_step and not any(Axis.of(model, name).is_discrete for model in models)


def _have_comparable_likelihoods(models: list[FittedModel]) -> bool:
    """A density, a probability and a partial likelihood are not on one scale."""
    kinds = {
        own.family.description if own.likelihood.couples_rows else own.family.is_discrete
        for own in models
    }
    try:
        for other in models[1:]:
            require_same_observations("They", models[0], other)
    except SplinefitError:
        return False
    return len(kinds) == 1


def _facts(fit: Fit, has_aic: bool) -> Iterator[tuple[str, str]]:
    model = fit._model
    yield "Rows", f"{model.statistics.n_rows:,}"
    yield "Rows dropped", f"{model.n_dropped:,}"
    if (n_events := event_count(model)) is not None:
        yield "Events", f"{n_events:,.0f}"
    yield "Total edf", decimals(float(model.posterior.edf.sum()), 1)
    if has_aic and model.has_likelihood:
        yield f"{'Takeuchi ' * model.is_robust}AIC", decimals(fit.aic, 1)
