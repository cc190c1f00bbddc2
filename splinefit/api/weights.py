"""The weights or trials of new observations."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from splinefit import prediction
from splinefit.api.inputs import new_responses, new_rows, training_table, weights_expression
from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, row_index
from splinefit.designs.design import Predictor
from splinefit.designs.response import reweighted, weights_of
from splinefit.designs.specification import GIVEN_WEIGHTS
from splinefit.errors import SplinefitError, counted, require_choice
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Call, Expression, label_of
from splinefit.terms.variables import Variable, columns_of, make_frame

_Model: TypeAlias = "FittedModel | prediction.SmoothedModel[Any]"


def interval_weights(
    model: _Model, data: object, interval: str, scale: str, weights: object
) -> Floats | None:
    """If prediction intervals are wanted: `weights`, or else the fit's trials or weights."""
    require_choice("interval", interval, ("confidence", "prediction"))
    if interval == "confidence":
        if weights is not None:
            raise SplinefitError('weights= does not change a mean. Add interval="prediction".')
        return None
    prediction.require_distribution(model.family)
    if scale == "link":
        raise SplinefitError('A new observation is on the response scale. Leave out scale="link".')
    return new_precisions(model, data, weights)


def new_precisions(model: _Model, data: object, weights: object) -> Floats:
    """What divides the variance of each new observation."""
    response = model.response
    if weights is None and len(response.outcomes) == 2:
        parts = _without_cancelling(outcome.expression for outcome in response.outcomes)
        return np.nan_to_num(_as_fitted(model, data, [*map(Variable, parts)], "number of trials"))
    is_one_row = weights is None and response.weights_repeat_rows
    return prior_weights(model, data, 1 if is_one_row else weights)


def _without_cancelling(addends: Iterable[Expression]) -> list[Expression]:
    """The same sum, so that the trials of ``cbind(yes, n - yes)`` need no column but ``n``."""
    left: list[Expression] = []
    for addend in (part for whole in addends for part in _addends(whole)):
        if _negated(addend) in left:
            left.remove(_negated(addend))
        else:
            left.append(addend)
    return left


def _addends(expression: Expression) -> list[Expression]:
    match expression:
        case Call("+" | "I", parts):
            return [addend for part in parts for addend in _addends(part)]
        case Call("-", (inner,)):
            return [*map(_negated, _addends(inner))]
    return [expression]


def _negated(expression: Expression) -> Expression:
    if isinstance(expression, Call) and expression.function == "-":
        return expression.arguments[0]
    return Call("-", (expression,), label=f"-({label_of(expression)})")


def prior_weights(model: _Model, data: object, weights: object) -> Floats:
    """A missing weight is zero."""
    fitted, n_rows = model.response.weights, len(row_index(data))
    if weights is None and fitted:
        are_trials = model.family.takes_trials and not model.response.weights_repeat_rows
        values = _as_fitted(model, data, [fitted], "number of trials" if are_trials else "weight")
        values = values / model.response.weight_unit
    elif weights is None or isinstance(weights, Real):
        values = np.broadcast_to(1.0 if weights is None else float(weights), n_rows)
    else:
        expression = weights_expression(weights, data, None)
        assert expression is not None
        variable = Variable(expression)
        table = training_table(data, variable.columns, weights)
        values = variable.values(make_frame([variable], table))
    if count := int(np.sum((values < 0) | np.isinf(values))):
        raise SplinefitError(
            f"The weights are negative or infinite in {counted(count, 'row')}. Correct those rows."
        )
    return np.nan_to_num(values)


def observed_rows(
    model: FittedModel, data: object, weights: object, random_effects: bool
) -> tuple[Table, list[Predictor]]:
    """As `new_rows`, with each row's response, weight and precision."""
    observed = new_responses(model, data)
    trials = weights_of(observed)
    weighting = trials * prior_weights(model, data, weights)
    precisions = trials if model.response.weights_repeat_rows else weighting
    frame, predictors = new_rows(prediction.within_sets(model), data, random_effects, observed=True)
    frame = observed.with_columns(frame.columns)
    return prediction.with_precisions(reweighted(frame, weighting), precisions), predictors


def _as_fitted(model: _Model, data: object, variables: Sequence[Variable], what: str) -> Floats:
    """The sum of `variables` in new data."""
    names = columns_of(variables)
    if absent := [name for name in names if name not in column_names(data)]:
        where = "" if GIVEN_WEIGHTS in absent else f", and the data have no column {absent[0]!r}"
        raise SplinefitError(
            f"The spread of a new observation depends on its {what}{where}. Give weights=: a "
            "column's name, a value for each row, or one number such as 1."
        )
    table = model.design.read(data, names)
    return np.sum([own.values(make_frame([own], table)) for own in variables], axis=0)
