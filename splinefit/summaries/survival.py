"""The words for a Cox or conditional logistic model, in a summary and in a paper's methods."""

import math
from collections.abc import Iterator

from splinefit.designs.survival.episodes import varying_with_time
from splinefit.designs.survival.follow_up import FollowUp
from splinefit.errors import counted
from splinefit.fitting.statistics import EventStatistics
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.likelihoods.survival.families import Cox
from splinefit.summaries.facts import Fact
from splinefit.summaries.numbers import decimals, significant
from splinefit.summaries.wording import Wording
from splinefit.terms.phrases import joined


class EventWording(Wording):
    @property
    def _likelihood(self) -> CoupledLikelihood:
        assert isinstance(self.model.likelihood, CoupledLikelihood)
        return self.model.likelihood

    @property
    def _follow_up(self) -> FollowUp:
        assert self.model.response.follow_up is not None
        return self.model.response.follow_up

    @property
    def _events(self) -> EventStatistics:
        assert self.model.statistics.events is not None
        return self.model.statistics.events

    def title(self, *, is_additive: bool, is_mixed: bool) -> str:
        title = f"{'additive ' * is_additive}{self._likelihood.title}"
        return title[0].upper() + title[1:] + " with random effects" * is_mixed

    def family(self) -> str:
        return self.model.family.description

    def facts(self) -> Iterator[Fact]:
        follow_up, found = self._follow_up, self._events
        if follow_up.stop is None:
            yield "Cases", f"{found.n_events:,}, in {self._sets()}"
            return
        yield "Events", f"{found.n_events:,}, in a person-time of {self._person_time()}"
        if follow_up.strata:
            yield "Strata", f"{found.n_strata:,}, by {self._strata()}"
        if follow_up.interval_ends is not None:
            yield "Over time", self._intervals("is", "are")

    def fitting(self) -> str:
        return self._likelihood.method

    def deviance(self) -> str:
        """A partial likelihood has no saturated model, so no share of its deviance is explained."""
        deviance, null = self.model.statistics.deviance, self.model.statistics.null_deviance
        edf = decimals(float(self.model.posterior.edf.sum()))
        return (
            f"{decimals(deviance, 1)} (minus twice the log {self.fitting()}), which is "
            f"{decimals(null - deviance, 1)} below that of no effects, for {edf} df"
        )

    def statistics(self) -> Iterator[str]:
        if not math.isnan(self._events.concordance):
            yield f"concordance {decimals(self._events.concordance, 3)}"

    def scales(self) -> list[str]:
        return [f"as log {self._likelihood.quantity} ratios"]

    def modelled(self, response: str, event: str) -> str:
        if not isinstance(family := self.model.family, Cox):
            how = "conditional logistic regression, with the exact conditional likelihood"
            return f"{response} by {how}"
        kind = " proportional hazards" * (self._follow_up.interval_ends is None)
        ties = f"{family.ties.capitalize()}'s method for ties"
        return f"the time to {event} by a Cox{kind} model, with {ties}"

    def sentences(self) -> Iterator[str]:
        follow_up, n_events, label_of = self._follow_up, self._events.n_events, self.model.label_of
        if follow_up.stop is None:
            yield f"There were {counted(n_events, 'case')} in {self._sets()}."
        else:
            time = self._person_time()
            yield f"There were {counted(n_events, 'event')} in a person-time of {time}."
            if follow_up.start:
                start, stop = label_of(follow_up.start.label), label_of(follow_up.stop.label)
                yield f"Each row was at risk after {start} and up to {stop}."
            if follow_up.strata:
                yield f"The baseline hazard was stratified by {self._strata()}."
        if follow_up.interval_ends is not None:
            yield f"The hazard ratios could vary with time: {self._intervals('was', 'were')}."
        for text in self.statistics():
            yield f"The fit had a {text.replace(' ', ' of ')} in these rows."

    def _strata(self) -> str:
        return joined([self.model.label_of(own.label) for own in self._follow_up.strata])

    def _sets(self) -> str:
        return f"{counted(self._events.n_strata, 'matched set')} of {self._strata()}"

    def _person_time(self) -> str:
        assert self._follow_up.stop is not None
        total = self._events.time_at_risk
        amount = f"{total:,.0f}" if 1e3 <= total < 1e15 else significant(total, 4)
        return f"{amount}, in the units of {self.model.label_of(self._follow_up.stop.label)}"

    def _intervals(self, one: str, several: str) -> str:
        design, follow_up = self.model.design, self._follow_up
        assert follow_up.interval_ends is not None
        varying = {own.key for own in varying_with_time(design, follow_up)}
        labels = [t.label for t in design.terms if varying & {v.key for v in t.variables}]
        where = "at each event time"
        if not follow_up.is_at_each_event:
            count = counted(len(follow_up.interval_ends), "interval")
            where = f"on {count} at quantiles of the event times"
        verb = several if labels[1:] else one
        return f"{joined(labels or ['the offset'])} {verb} evaluated {where}"
