"""The words for AR(1) errors, in a summary and in a paper's methods."""

import math
from collections.abc import Iterator

from splinefit.fitting.model import FittedModel
from splinefit.fitting.serial.correlation import Decay
from splinefit.summaries.facts import Fact
from splinefit.summaries.numbers import decimals


def correlation_facts(model: FittedModel, level: float) -> Iterator[Fact]:
    if model.correlation is None:
        return
    kind = "AR(1)" if model.has_likelihood else "working correlation AR(1)"
    yield "Errors", f"{kind} {_series(model)}"
    yield "Rho", _rho(model, level)


def correlation_sentences(model: FittedModel, level: float) -> Iterator[str]:
    if model.correlation is None:
        return
    process = f"first-order autoregressive, AR(1), {_series(model)}"
    if model.has_likelihood:
        yield f"The errors were {process}."
    else:
        yield (
            f"The model was fitted by penalized quasi-likelihood, with a working correlation that "
            f"was {process}."
        )
    yield f"The correlation was {_rho(model, level)}."
    if model.correlation.profile is not None:
        yield "The other intervals and the tests take it as known."


def _series(model: FittedModel) -> str:
    series, found = model.response.series, model.correlation
    assert series is not None
    assert found is not None
    along = "in the order of the rows" if series.counts_rows else f"along {series.time.label}"
    return along + (f", within {found.n_series:,} series of {series.by.label}" if series.by else "")


def _rho(model: FittedModel, level: float) -> str:
    found = model.correlation
    assert found is not None
    text = f"{_near_one(found.rho)} at a step of {found.step.text()}"
    if found.profile is None:
        return f"{text}, as given"
    low, high = map(_near_one, found.interval(level))
    text += (
        f", by {model.specification.selection.method} ({100 * level:g}% interval {low} to {high})"
    )
    return text + _at_shortest_gap(found.decay, found.step.text(found.decay.span))


def _at_shortest_gap(decay: Decay, gap: str) -> str:
    return f", and so {_near_one(decay.correlation)} at {gap}" if decay.span > 1 else ""


def _near_one(correlation: float) -> str:
    """With the places that it takes to show its distance from 1."""
    distance = 1 - abs(correlation)
    return decimals(correlation, max(3, 1 - math.floor(math.log10(distance or 1))))
