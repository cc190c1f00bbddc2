"""The counts of events or classes, in words."""

from collections.abc import Iterator

from splinefit import diagnostics
from splinefit.fitting.model import FittedModel
from splinefit.summaries.facts import Fact


def count_facts(model: FittedModel) -> Iterator[Fact]:
    """There are none without the training rows."""
    if (counts := diagnostics.outcome_counts(model)) is None:
        return
    unweighted = ", unweighted" * model.specification.sampling.is_survey
    if model.has_classes:
        classes = zip(model.response.outcomes[0].levels or (), counts, strict=True)
        yield "Counts", "; ".join(f"{level}: {n:,.0f}" for level, n in classes) + unweighted
    elif model.family.takes_trials:
        events, total = counts[1], counts.sum()
        yield "Events", f"{events:,.0f} of {total:,.0f} ({events / total:.1%}){unweighted}"
    else:
        yield "Counts", f"{counts[1]:,.0f} in all, with {counts[0]:,.0f} zeros{unweighted}"
