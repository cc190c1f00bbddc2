"""The left-hand side and the weights: what is observed in each row, and how much it counts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data import chunks
from splinefit.data.checks import warn_of_similar_levels
from splinefit.data.chunks import add
from splinefit.data.columns import Dates, Labels, Logicals, Numbers, Table
from splinefit.data.levels import level_text
from splinefit.data.misread import misreading_of
from splinefit.data.source import Source
from splinefit.designs.series import Series
from splinefit.designs.survival.follow_up import FollowUp
from splinefit.errors import SplinefitError, counted, listing, warn
from splinefit.formula import evaluate
from splinefit.formula.syntax import Call, Expression, Factor
from splinefit.likelihoods import Family
from splinefit.likelihoods.classes import ClassFamily
from splinefit.records import record
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable

# No variable's key can be one of these.
_Y, _WEIGHTS, _TRIALS = "y", "weights", "trials"
_FAR_ABOVE_ONE = 4.0
"""Repeats that average this halve the standard errors."""


@record
class Response:
    """One variable, or two that count successes and failures. `event` is the outcome coded 1."""

    label: str
    outcomes: tuple[Variable, ...]
    weights: Variable | None
    event: str | None = None
    weights_repeat_rows: bool = False
    """Whether the prior weights leave each row's own distribution as it is."""
    cluster: Variable | None = None
    strata: Variable | None = None
    """The levels of these two are not learned, so that a saved model does not hold them."""
    weight_unit: float = 1.0
    """What divides the weights. A survey's average 1 in the rows that count."""
    series: Series | None = None
    follow_up: FollowUp | None = None

    @property
    def variables(self) -> tuple[Variable, ...]:
        in_time = self.series.variables if self.series else ()
        in_time += self.follow_up.variables if self.follow_up else ()
        return (*self.outcomes, *filter(None, (self.weights, self.cluster, self.strata)), *in_time)

    @property
    def event_label(self) -> str:
        """What says whether a row had the `event`."""
        return self.outcomes[0].label if self.follow_up and self.follow_up.stop else self.label

    def observe(self, frame: Table) -> Table:
        """`frame` with the columns that `y_of`, `weights_of` and `trials_of` read."""
        first, columns = self.outcomes[0], {}
        if self.weights is not None:
            columns[_WEIGHTS] = self.weights.values(frame) / self.weight_unit
        if first.role == "category":
            columns[_Y] = np.where(first.codes(frame) < 0, np.nan, first.codes(frame))
        elif len(self.outcomes) == 1:
            columns[_Y] = first.values(frame)
        else:
            trials = columns[_TRIALS] = first.values(frame) + self.outcomes[1].values(frame)
            columns[_Y] = first.values(frame) / np.where(trials == 0, 1, trials)
            columns[_WEIGHTS] = trials * columns.get(_WEIGHTS, 1.0)
        if self.follow_up is not None:
            columns |= {_Y: columns[_Y] - self.follow_up.censored, **self.follow_up.observe(frame)}
        observed = {name: Numbers(values) for name, values in columns.items()}
        return frame.with_columns(observed)

    def precisions(self, frame: Table) -> Floats:
        """What divides the variance of each row of an observed frame."""
        if (trials := trials_of(frame)) is not None:
            return trials
        return np.ones(frame.n_rows) if self.weights_repeat_rows else weights_of(frame)


def y_of(frame: Table) -> Floats:
    return _numbers(frame, _Y)


def with_response(frame: Table, y: Floats) -> Table:
    return frame.with_columns({_Y: Numbers(y)})


def weights_of(frame: Table) -> Floats:
    """The prior weights, times the trials if the response counts them."""
    return _numbers(frame, _WEIGHTS) if _WEIGHTS in frame.columns else np.ones(frame.n_rows)


def trials_of(frame: Table) -> Floats | None:
    """The trials, if the response is ``cbind(yes, no)``."""
    return _numbers(frame, _TRIALS) if _TRIALS in frame.columns else None


def reweighted(frame: Table, weights: Floats) -> Table:
    """With these as what `weights_of` reads."""
    return frame.with_columns({_WEIGHTS: Numbers(weights)})


def with_weight(frame: Table) -> Table:
    """The rows that count."""
    if _WEIGHTS not in frame.columns or (weights_of(frame) > 0).all():
        return frame
    return frame.take(weights_of(frame) > 0)


class Sums(NamedTuple):
    """Over the rows that count: their number, their weights, and their weighted responses."""

    n_rows: int
    weight: float
    weighted: float

    @classmethod
    def of(cls, counting: Source[Table]) -> "Sums":
        def sums(frame: Table) -> tuple[int, float, float]:
            weights = weights_of(frame)
            return frame.n_rows, float(weights.sum()), float(weights @ y_of(frame))

        return cls(*chunks.total(counting, sums))


def _numbers(frame: Table, name: str) -> Floats:
    column = frame[name]
    assert isinstance(column, Numbers)
    return column.values


def plan_response(
    factor: Factor, weights: Expression | None, family: Family, schema: Table
) -> Response:
    expression, label = factor.expression, factor.label
    prior = None if weights is None else Variable(weights)
    if prior and isinstance(evaluate(prior.expression, schema), Dates):
        raise SplinefitError(f"{_named('weights', prior)} are dates. Give numbers.")
    if isinstance(expression, Call) and expression.function == "cbind":
        if not family.takes_trials or len(expression.arguments) != 2 or expression.options:
            raise SplinefitError(
                f"{label}: cbind as the response takes successes and failures, with "
                'family="binomial". Fit several responses one at a time.'
            )
        successes, failures = map(Variable, expression.arguments)
        return Response(
            label, (successes, failures), prior, successes.label, weights_repeat_rows=True
        )
    if isinstance(expression, Call) and expression.function == "C" and expression.arguments:
        return Response(label, (Variable(expression.arguments[0], "category"),), prior)
    column = evaluate(expression, schema)
    if isinstance(column, Dates):
        raise SplinefitError(f"The response {label} holds dates. Use days since some start.")
    if isinstance(column, Labels) or isinstance(family, ClassFamily):
        return Response(label, (Variable(expression, "category"),), prior)
    event = "True" if isinstance(column, Logicals) else "1" if family.takes_trials else None
    return Response(label, (Variable(expression),), prior, event)


def learn_response(response: Response, sample: Sample, family: Family) -> Response:
    """Find the event, if the response has labels."""
    if response.outcomes[0].role != "category":
        return response
    outcome = sample.with_levels(response.outcomes[0])
    levels = outcome.levels or ()
    if len(levels) > 2 and (misreading := misreading_of(levels)):
        raise SplinefitError(
            f"The response {response.label} holds {misreading.finding}. {misreading.remedy}."
        )
    if len(levels) > 2 or not family.takes_trials:
        raise SplinefitError(
            f"The response {response.label} holds the labels {listing(levels)}. A response must be "
            'numeric, or have two labels and family="binomial". To model one label against the '
            f"rest, write I({response.label} == {levels[-1]!r}). To model them all, use "
            'family="ordinal" or "multinomial".'
        )
    if len(levels) == 1:
        raise one_class(response, level_text(levels[0]))
    warn_of_similar_levels(levels, response.label)
    other, event = map(level_text, levels)
    if other < event and other.casefold() > event.casefold():
        warn(
            f"The event in {response.label} is {event!r}, since capitals sort first. To choose "
            f"it yourself, write I({response.label} == {other!r}) or use a Categorical."
        )
    return replace(response, outcomes=(outcome,), event=event)


def learn_sampling_weights(response: Response, frames: Source[Table]) -> Response:
    """They say how many a row stands for, and nothing of its own variance."""
    if (weights := response.weights) is None:
        return response

    def sums(frame: Table) -> tuple[int, float]:
        values = weights.values(frame)
        return int(np.sum(values > 0)), float(values[values > 0].sum())

    count, total = frames.reduce(sums, add)
    return replace(response, weight_unit=total / count if count else 1.0, weights_repeat_rows=True)


def learn_weights(response: Response, frames: Source[Table], family: Family) -> Response:
    """Weights on whole counts or 0/1 outcomes are repeats, as those on ``cbind`` always are."""
    if response.weights is None or not (family.is_discrete or family._weights_repeat_rows):
        return response
    y = frames.map(with_weight).map(y_of)
    are_repeats = response.weights_repeat_rows or family._weights_repeat_rows
    if not are_repeats and _offenders(y, lambda y: y % 1 != 0):
        return response
    _warn_of_survey_weights(response.weights, response.weight_unit, frames)
    return replace(response, weights_repeat_rows=True)


def _warn_of_survey_weights(weights: Variable, unit: float, frames: Source[Table]) -> None:
    """A row is repeated a whole number of times, but may stand for any number of people."""

    def look(frame: Table) -> tuple[int, float, int]:
        values = weights.values(frame) / unit
        return len(values), values.sum(), int((np.abs(values - np.round(values)) > 1e-3).sum())

    n_rows, total, n_fractions = frames.reduce(look, add)
    if n_fractions and total > _FAR_ABOVE_ONE * n_rows:
        warn(
            f"{_named('weights', weights)} average {total / n_rows:,.1f} and are not whole, as a "
            "survey's are. Here they count as repeats of their rows, so the intervals and tests "
            "cannot be trusted. For sampling weights, use survey=sf.Survey(weights=...). For "
            "exposures, use offset(log(...)) in the formula."
        )


def check_response(response: Response, frames: Source[Table], family: Family) -> None:
    """Refuse values that the family cannot have, and data that can tell nothing."""
    counts = response.outcomes if len(response.outcomes) == 2 else ()
    signed = (*counts, *([response.weights] if response.weights else []))
    counting = frames.map(with_weight)
    checks = [partial(_refuse_negative, response, frames, variable) for variable in signed]
    checks += [partial(_check_range, response, counting, family)]
    checks += [partial(_check_variation, response, counting, family)]
    if family.is_discrete and family.has_likelihood:
        checks += [partial(_warn_of_fractions, response, counting, family)]
    list(frames.ask_each(lambda check: check(), checks))


def _refuse_negative(response: Response, frames: Source[Table], variable: Variable) -> None:
    what = "weights" if variable is response.weights else "counts"
    if found := _offenders(frames.map(variable.values), lambda values: values < 0):
        raise SplinefitError(
            f"{_named(what, variable)} must be zero or more, but are negative in {found}. "
            "Correct or drop those rows."
        )


def _named(what: str, variable: Variable) -> str:
    return f"The {what} {variable.label}".removesuffix(f" ({what})")


def _check_range(response: Response, frames: Source[Table], family: Family) -> None:
    if found := _offenders(frames.map(y_of), lambda y: ~family.in_range(y)):
        remedy = (
            "For counts of successes write cbind(yes, no), and for two codes such as 1 and 2 "
            f"write factor({response.label})."
            if family.takes_trials
            else family._range_remedy
        )
        raise SplinefitError(
            f"The response {response.label} must be {family.response_range} for the "
            f"{family.name} family, but is not in {found}. {remedy}"
        )


def _check_variation(response: Response, frames: Source[Table], family: Family) -> None:
    n_rows, y_total = frames.reduce(lambda frame: (frame.n_rows, y_of(frame).sum()), add)
    if n_rows == 0:
        raise SplinefitError(
            "Every row has a weight of zero, or no trials. There is nothing to fit."
        )
    if family.variance(np.array([y_total / n_rows]))[0] == 0:
        raise one_class(response, f"{y_total / n_rows:g}")


def one_class(response: Response, value: str) -> SplinefitError:
    return SplinefitError(
        f"The response {response.label} has only one class: it is {value} in every row that is "
        "used, so there is nothing to model. Check how it is defined."
    )


def _warn_of_fractions(response: Response, frames: Source[Table], family: Family) -> None:
    def counts(frame: Table) -> Floats:
        y, trials = y_of(frame), trials_of(frame)
        if not family.takes_trials or _WEIGHTS not in frame.columns:
            return y
        return y * (np.where(y == 1, 1, weights_of(frame)) if trials is None else trials)

    if found := _offenders(frames.map(counts), lambda y: np.abs(y - np.rint(y)) > 1e-3):
        remedy = (
            "Give the trials as weights" if family.takes_trials else "Model counts with an offset"
        )
        warn(
            f"The counts in {response.label} are not whole numbers in {found}, so the "
            f"{family.name} standard errors and AIC may not apply. {remedy}, or use a quasi family."
        )


def _offenders(values: Source[Floats], is_bad: Callable[[Floats], Booleans]) -> str | None:
    """How many values are bad, with an example, in words."""

    def look(x: Floats) -> tuple[int, list[float]]:
        bad = x[is_bad(x)]
        return len(bad), bad[:1].tolist()

    count, examples = values.reduce(look, add)
    return f"{counted(count, 'row')} (such as {examples[0]:.6g})" if count else None
