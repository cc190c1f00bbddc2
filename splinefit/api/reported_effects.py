"""The tables of effects in a report: one for each parameter, or for each class's log odds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from splinefit import reports
from splinefit.api import questions
from splinefit.api.fit.effects import EffectMethods
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.classes import ClassFamily

if TYPE_CHECKING:
    from splinefit.api.questions import Options


class Effects(NamedTuple):
    """Those of one fit on one parameter or class."""

    name: str
    """Of the fit."""
    model: FittedModel
    options: Options
    table: pd.DataFrame

    @property
    def part(self) -> str:
        """What tells it from the fit's other tables. Those of several fits match by this."""
        family, parameter = self.model.family, self.options["parameter"]
        if parameter is None:
            return ""
        if isinstance(family, ClassFamily):
            return f"{parameter} against {family.classes[0]}"
        return reports.parameter_phrase(parameter)

    @property
    def title(self) -> str:
        title = reports.effect_title(self.table)
        subject = self.part or reports.parameter_phrase(reports.effects_parameter(self.model))
        is_plain = not subject or subject.lower() in title.lower().split()
        return title if is_plain else f"{title} for {subject}"


def reported_effects(fits: Mapping[str, EffectMethods], options: Options) -> list[Effects]:
    """A variable that `options` name need be in only one of the tables."""
    parts = [(name, *own) for name, fit in fits.items() for own in _parts(fit._model, options)]
    shared = questions.shared_out(options, [model for _, model, _ in parts])
    return [
        Effects(name, model, usual | own, fits[name].effects(**usual | own))
        for (name, model, own), usual in zip(parts, shared, strict=True)
    ]


def _parts(model: FittedModel, options: Options) -> Iterator[tuple[FittedModel, Options]]:
    """Each with the options that are its own. Later parameters are on their usual scales."""
    family, parameters = model.family, model.likelihood.parameters
    is_averaged = options["average"] is not False
    if not isinstance(family, ClassFamily):
        yield model.answering(None, options["scale"], is_averaged), {"parameter": None}
        for name in parameters[1:]:
            if questions.tabled_variables(later := model.about(name)):
                yield later, {"parameter": name, "exponentiate": None}
    elif options["scale"] == "response" or is_averaged:  # the probabilities share a table
        yield model.answering(family.classes[0], "response"), {"parameter": None}
    elif family.is_ordered:
        yield model, {"parameter": None}
    else:
        yield from ((model.about(name), {"parameter": name}) for name in parameters)
