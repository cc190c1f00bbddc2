"""The words for a Cox or conditional logistic model, in a summary and in a paper's methods."""

import math
from collections.abc import Iterator

from splinefit.designs.survival.episodes import varying_with_time
from splinefit.errors import counted
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.likelihoods.survival.families import Cox
from splinefit.summaries.facts import Fact
from splinefit.summaries.numbers import decimals, significant
from splinefit.terms.phrases import joined


def event_facts(model: FittedModel) -> Iterator[Fact]:
    follow_up, found = model.response.follow_up, model.statistics.events
    if follow_up is None or found is None:
        return
    if follow_up.stop is None:
        yield "Cases", f"{found.n_events:,}, in {_sets(model)}"
        return
    yield "Events", f"{found.n_events:,}, in a person-time of {_person_time(model)}"
    if follow_up.strata:
        yield "Strata", f"{found.n_strata:,}, by {_strata(model)}"
    if follow_up.interval_ends is not None:
        yield "Over time", _intervals(model, "is", "are")


def likelihood_ratio(model: FittedModel) -> str:
    """A partial likelihood has no saturated model, so no share of its deviance is explained."""
    deviance, null = model.statistics.deviance, model.statistics.null_deviance
    edf = decimals(float(model.posterior.edf.sum()))
    return (
        f"{decimals(deviance, 1)} (minus twice the log {coupled(model).method}), which is "
        f"{decimals(null - deviance, 1)} below that of no effects, for {edf} df"
    )


def concordance_text(model: FittedModel) -> Iterator[str]:
    if (found := model.statistics.events) and not math.isnan(found.concordance):
        yield f"concordance {decimals(found.concordance, 3)}"


def event_sentences(model: FittedModel) -> Iterator[str]:
    """They follow the sentence that names the model."""
    follow_up, found = model.response.follow_up, model.statistics.events
    if follow_up is None or found is None:
        return
    if follow_up.stop is None:
        yield f"There were {counted(found.n_events, 'case')} in {_sets(model)}."
    else:
        yield (
            f"There were {counted(found.n_events, 'event')} in a person-time of "
            f"{_person_time(model)}."
        )
        if follow_up.start:
            start, stop = (model.label_of(own.label) for own in (follow_up.start, follow_up.stop))
            yield f"Each row was at risk after {start} and up to {stop}."
        if follow_up.strata:
            yield f"The baseline hazard was stratified by {_strata(model)}."
    if follow_up.interval_ends is not None:
        text = _intervals(model, "was", "were")
        yield f"The hazard ratios could vary with time: {text}."
    for text in concordance_text(model):
        yield f"The fit had a {text.replace(' ', ' of ')} in these rows."


def model_phrase(model: FittedModel) -> str:
    """Such as "by a Cox proportional hazards model, with Efron's method for ties"."""
    follow_up, family = model.response.follow_up, model.family
    if not isinstance(family, Cox):
        return "by conditional logistic regression, with the exact conditional likelihood"
    assert follow_up is not None
    kind = " proportional hazards" * (follow_up.interval_ends is None)
    return f"by a Cox{kind} model, with {family.ties.capitalize()}'s method for ties"


def coupled(model: FittedModel) -> CoupledLikelihood:
    assert isinstance(model.likelihood, CoupledLikelihood)
    return model.likelihood


def _strata(model: FittedModel) -> str:
    assert model.response.follow_up is not None
    return joined([model.label_of(own.label) for own in model.response.follow_up.strata])


def _sets(model: FittedModel) -> str:
    assert model.statistics.events is not None
    return f"{counted(model.statistics.events.n_strata, 'matched set')} of {_strata(model)}"


def _person_time(model: FittedModel) -> str:
    follow_up, found = model.response.follow_up, model.statistics.events
    assert follow_up is not None and follow_up.stop is not None and found is not None
    total = found.time_at_risk
    amount = f"{total:,.0f}" if 1e3 <= total < 1e15 else significant(total, 4)
    return f"{amount}, in the units of {model.label_of(follow_up.stop.label)}"


def _intervals(model: FittedModel, one: str, several: str) -> str:
    follow_up = model.response.follow_up
    assert follow_up is not None and follow_up.interval_ends is not None
    varying = {own.key for own in varying_with_time(model.design, follow_up)}
    labels = [t.label for t in model.design.terms if varying & {v.key for v in t.variables}]
    where = "at each event time"
    if not follow_up.is_at_each_event:
        count = counted(len(follow_up.interval_ends), "interval")
        where = f"on {count} at quantiles of the event times"
    return f"{joined(labels or ['the offset'])} {several if labels[1:] else one} evaluated {where}"
