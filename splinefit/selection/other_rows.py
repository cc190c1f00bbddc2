"""What it takes to fit a model to some of its rows, and to predict the others."""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.columns import Table
from splinefit.data.levels import as_labels, codes_in, level_text, occurring
from splinefit.designs.specification import Specification
from splinefit.designs.training import Evaluated
from splinefit.fitting.model import FittedModel
from splinefit.formula import evaluate
from splinefit.formula.syntax import Call, Constant, Expression, Name
from splinefit.prediction.estimability import estimable_rows, within_sets
from splinefit.terms.variables import make_frame

_POSITION = "(position)"


def with_positions(model: FittedModel, part: Evaluated) -> Table:
    """Where the rows' order is their time, a row that is left out must still count as a step."""
    series = model.response.series
    if series is None or not series.counts_rows:
        return part.table
    return part.table.with_columns({_POSITION: part.frame[series.time.key]})


def timed_by_position(specification: Specification) -> Specification:
    """For some rows of a table `with_positions`."""
    if (asked := specification.correlation) and asked.time is None:
        return replace(specification, correlation=replace(asked, time=Name(_POSITION)))
    return specification


def predictable(model: FittedModel, table: Table) -> tuple[Booleans, Table, list[str]]:
    """The rows that the model can predict, their frame, and what stands in the way of the rest."""
    known, causes = np.ones(table.n_rows, dtype=bool), []
    used = (v for v in model.design.variables if v not in model.design.strata)
    variables = [replace(v, expression=_open_ended(v.expression)) for v in used]
    variables += model.response.outcomes * model.has_classes
    for variable in variables:
        if variable.role == "category" and variable.levels is not None:
            labels = as_labels(evaluate(variable.expression, table))
            is_new = codes_in(labels, variable.levels, variable.label, unseen=-1) < 0
            causes += [
                f"{variable.label}[{level_text(new)}]" for new in occurring(labels.take(is_new))
            ]
            known &= ~is_new
    frame = make_frame(variables, table.take(known))
    estimable = estimable_rows(within_sets(model), model.design.predictors, frame)
    known[known] = estimable
    causes += ["a combination of values"] * (not estimable.all())
    return known, frame.take(estimable), causes


def _open_ended(expression: Expression) -> Expression:
    """With no outer edges to its bins, since edges such as ``quantile(x)`` move with the fold."""
    if not isinstance(expression, Call):
        return expression
    options = dict(expression.options)
    match expression.function, options.get("edges"):
        case "<bins>", Constant(tuple(edges)):
            options["edges"] = Constant((-math.inf, *edges[1:-1], math.inf))
    arguments = tuple(map(_open_ended, expression.arguments))
    return replace(expression, arguments=arguments, options=tuple(options.items()))
