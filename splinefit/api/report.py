"""Several models side by side, as a report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit import Fit
from splinefit.api.fit.reports import forest_pictures
from splinefit.api.questions.reported import Options, shared_out, with_common_quartiles
from splinefit.diagnostics.counts import event_count
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.plots.drawing.canvas import one_at_a_time
from splinefit.plots.overlay import overlay
from splinefit.plots.tables import table_panel
from splinefit.plots.wording import outcome
from splinefit.prediction.reference_grid import Axis
from splinefit.reports.content import Chapter, report_of
from splinefit.reports.tables import side_by_side
from splinefit.reports.writing import checked_path, write_report
from splinefit.selection.comparability import require_same_observations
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
    models = {name: fit._model for name, fit in named.items()}
    has_aic = _have_comparable_likelihoods(list(models.values()))
    facts = {name: dict(_facts(fit, has_aic)) for name, fit in named.items()}
    captions = (
        []
        if has_aic
        else ["No AIC is given: the models differ in their rows, weights or kind of response."]
    )
    drawn = {name: table_panel(table) for name, table in effects.items() if len(table)}
    is_one_measure = len({panel.recipe.y_label for panel in drawn.values()}) == 1
    outcomes = " and ".join(dict.fromkeys(map(outcome, models.values())))
    content = report_of(
        f"Models of {outcomes}" if title is None else str(title),
        Chapter(
            "Effects",
            tables=[side_by_side(effects, facts, level, captions)],
            pictures=forest_pictures(overlay(drawn) if is_one_measure else None),
        ),
        Chapter("Methods", facts=[(name, own.attrs["methods"]) for name, own in effects.items()]),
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


def _comparable_effects(fits: Mapping[str, Fit], options: Options) -> dict[str, pd.DataFrame]:
    """A model that drops more rows has other quartiles, which would give it lines of its own."""
    models = [fit._model for fit in fits.values()]

    def effects(options: Options) -> list[pd.DataFrame]:
        pairs = zip(fits.values(), shared_out(options, models), strict=True)
        return [fit.effects(**own) for fit, own in pairs]

    tables, common = effects(options), options
    for name in dict.fromkeys(name for table in tables for name in table["variable"]):
        contrasts = [_contrasts(table, name) for table in tables]
        having = [fit for fit, own in zip(fits.values(), contrasts, strict=True) if own]
        is_uneven = all(len(own) <= 1 for own in contrasts) and len(set().union(*contrasts)) > 1
        if is_uneven and _has_quartiles(name, [fit._model for fit in having], options):
            tried = with_common_quartiles(common, name, having[0]._model)
            first = having[0].effects(**shared_out(tried, [having[0]._model, *models])[0])
            if _contrasts(first, name) == next(filter(None, contrasts)):  # unlike a threshold's
                common = tried
    return dict(zip(fits, tables if common is options else effects(common), strict=True))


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
