"""The response of a model whose rows are compared in sets: who had an event, and when."""

from dataclasses import replace

from splinefit.data.columns import Table
from splinefit.data.source import in_memory
from splinefit.designs.response import Response, learn_response, plan_response
from splinefit.designs.survival.follow_up import (
    PURPOSE,
    check_times,
    learn_status,
    plan_follow_up,
)
from splinefit.errors import SplinefitError
from splinefit.formula.syntax import Expression, Factor, Formula, response_of
from splinefit.likelihoods.families.binomial import Binomial
from splinefit.terms.sample import Sample


def plan_events(formula: Formula, weights: Expression | None, schema: Table) -> Response:
    """Cases and controls are read as a binomial response is."""
    (follow_up, status), factor = plan_follow_up(formula, schema), response_of(formula)
    if status is not None:
        factor = Factor(factor.label, status)
    response = plan_response(factor, weights, Binomial(), schema)
    if len(response.outcomes) == 2:
        raise SplinefitError(
            f"With strata() each row is a case or a control, but {factor.label} holds counts. Give "
            "a row to each case and to each control."
        )
    return replace(response, follow_up=follow_up, weights_repeat_rows=True)


def learn_events(response: Response, sample: Sample) -> Response:
    follow_up, status = response.follow_up, response.outcomes[0]
    assert follow_up is not None
    if follow_up.stop is None:
        return learn_response(response, sample, Binomial())
    frame = in_memory(sample.kept, PURPOSE)
    check_times(follow_up, frame)
    follow_up = learn_status(follow_up, status, frame)
    if not (status.values(frame) > follow_up.censored).any():
        raise SplinefitError(
            f"There are no events in {response.label}: {status.label} says that every row is "
            "censored. Check how it is defined."
        )
    event = "2" if follow_up.censored else response.event
    return replace(response, follow_up=follow_up, event=event)
