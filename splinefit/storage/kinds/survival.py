"""What a Cox or conditional logistic model keeps beside its coefficients."""

import numpy as np

from splinefit.designs.survival.follow_up import FollowUp
from splinefit.fitting.statistics import EventStatistics
from splinefit.likelihoods.survival.families import (
    TIES,
    ConditionalLikelihood,
    Cox,
    PartialLikelihood,
)
from splinefit.storage import entries as e
from splinefit.storage.faults import require
from splinefit.storage.schema import declare


def _check_follow_up(own: FollowUp) -> None:
    require(own.stop is not None or (own.strata and own.start is None), "the follow-up")
    require(all(variable.role == "cluster" for variable in own.strata), "the strata")
    require(own.censored in (0, 1), "the status")
    require((own.interval_ends is None) == (own.interval_times is None), "the intervals")
    if own.interval_ends is not None:
        is_rising = len(own.interval_ends) and (np.diff(own.interval_ends) > 0).all()
        require(is_rising and own.stop is not None, "the intervals")


declare(
    "partial likelihood", ties=e.choice(*TIES), build=lambda own: PartialLikelihood(Cox(own.ties))
)
declare("conditional likelihood", build=lambda own: ConditionalLikelihood())
declare(
    "event statistics",
    EventStatistics,
    n_events=e.WHOLE,
    n_strata=e.WHOLE,
    time_at_risk=e.NUMBER,
    concordance=e.NUMBER,
    check=lambda own: require(own.n_events > 0, "the count of events"),
)
declare(
    "follow-up",
    FollowUp,
    strata=e.many(e.one("variable")),
    stop=e.optional(e.one("variable")),
    start=e.optional(e.one("variable")),
    censored=e.NUMBER,
    interval_ends=e.optional(e.finite("n")),
    interval_times=e.optional(e.finite("n")),
    n_event_times=e.optional(e.WHOLE, 0),
    check=_check_follow_up,
)
