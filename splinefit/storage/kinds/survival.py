"""What a Cox or conditional logistic model keeps beside its coefficients."""

import numpy as np

from splinefit.designs.survival.follow_up import FollowUp
from splinefit.fitting.coupled.baseline import Baseline
from splinefit.fitting.model import FittedModel
from splinefit.fitting.statistics import EventStatistics
from splinefit.likelihoods.survival.families import (
    TIES,
    ConditionalLikelihood,
    Cox,
    PartialLikelihood,
)
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_between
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
    "partial likelihood",
    ties=e.choice(*TIES),
    build=lambda own: PartialLikelihood(Cox(ties=own.ties)),
)
declare("conditional likelihood", build=lambda own: ConditionalLikelihood())
declare(
    "event statistics",
    EventStatistics,
    n_events=e.WHOLE,
    n_strata=e.WHOLE,
    time_at_risk=e.NUMBER,
    concordance=e.NUMBER,
    absorbed=e.optional(e.many(e.WHOLE), ()),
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


def _check_baseline(own: Baseline) -> None:
    require(len(own.times) and (np.diff(own.strata) >= 0).all(), "the baseline's strata")
    require_between(own.strata, 0, len(own.ends) - 1, "the baseline's strata")
    require_between(own.blocks, 0, len(own.means) - 1, "the baseline's blocks")
    require((own.hazards >= 0).all() and (own.variances >= 0).all(), "the baseline hazard")
    require((own.slopes is None) == (own.root is None), "the baseline's errors")


declare(
    "baseline hazard",
    Baseline,
    levels=e.integers("sv"),
    ends=e.finite("s"),
    strata=e.integers("t"),
    times=e.finite("t"),
    hazards=e.floats("t"),
    variances=e.floats("t"),
    blocks=e.integers("t"),
    means=e.floats("bp"),
    slopes=e.optional(e.floats("bp")),
    root=e.optional(e.floats("br")),
    check=_check_baseline,
)


def check_survival(model: FittedModel) -> None:
    """That its parts agree on whether it is a Cox model, and on their sizes."""
    follow_up, baseline, design = model.response.follow_up, model.kept_baseline, model.design
    marks = (
        model.likelihood.couples_rows,
        follow_up is not None,
        model.statistics.events is not None,
    )
    require(len(set(marks)) == 1, "the follow-up")
    is_cox = isinstance(model.likelihood, PartialLikelihood)
    require(is_cox == bool(follow_up and follow_up.stop), "the follow-up")
    require(all(own.levels for own in design.strata), "the strata")
    if model.statistics.events is not None:
        null_space = model.posterior.null_space
        known = range(0 if null_space is None else null_space.shape[1])
        require(all(own in known for own in model.statistics.events.absorbed), "the null space")
    if baseline is None:
        require(not is_cox or model.training is not None, "the baseline hazard")
    else:
        sizes = baseline.levels.shape[1], baseline.means.shape[1]
        require(is_cox and sizes == (len(design.strata), design.size), "the baseline hazard")
