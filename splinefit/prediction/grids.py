"""Where to evaluate a term when the user does not say: a grid over what it saw in training."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from splinefit.data.columns import Column, Labels, Table
from splinefit.designs.marginals import Marginal
from splinefit.errors import SplinefitError
from splinefit.formula.evaluation import COLUMN
from splinefit.formula.syntax import ContextCall, Name
from splinefit.terms.parts import Spline
from splinefit.terms.term import Points, Term
from splinefit.terms.variables import Variable, make_frame

_POINTS_BY_DIMENSION = {1: 200, 2: 50}
_FURTHER_QUANTILES = (0.25, 0.5, 0.75)
_MOST_ROWS = 5_000_000


def period_of(terms: Collection[Term], name: str) -> tuple[float, float] | None:
    """The one period with which all these terms repeat along a column, if there is one."""
    periods = {
        part.basis.period if isinstance(part, Spline) and v.expression == Name(name) else None
        for term in terms
        for part in term.parts
        for v in part.variables
        if name in v.columns
    }
    return periods.pop() if len(periods) == 1 else None


def default_grid(
    variables: Sequence[Variable], marginals: Mapping[str, Marginal], terms: Collection[Term] = ()
) -> Points:
    """Every level, crossed with even steps over two numbers and the quartiles of any others.

    The axes are the user's own columns, so ``s(log(x))`` is shown against x. A variable that is
    made of several columns is an axis itself. Where the `terms` are cyclic, the steps span the
    period.
    """
    swept = {name for v in variables if _sweeps_columns(v, marginals) for name in v.columns}
    own = [
        v
        for v in variables
        if not (_is_of_several(v) or (len(v.columns) == 1 and v.columns[0] in swept))
    ]
    axes: dict[str, Marginal | Column] = {}
    for variable in variables:
        if variable not in own:
            axes |= {name: marginals[name] for name in variable.columns}
        elif variable.levels is None:
            axes[variable.key] = marginals[variable.key]
        else:
            axes[variable.key] = Labels(
                np.arange(len(variable.levels)), variable.levels, declared=True
            )
    crossed = cross(_spread(axes, terms))
    frame = make_frame([v for v in variables if v not in own], crossed)
    names = {v.key: v.columns[0] if len(v.columns) == 1 and v.levels else v.label for v in own}
    return Points(
        Table({names.get(key, key): crossed[key] for key in axes}, crossed.n_rows),
        frame.with_columns({v.key: crossed[v.key] for v in own}),
    )


def _sweeps_columns(variable: Variable, marginals: Mapping[str, Marginal]) -> bool:
    """Whether it is best seen along the columns that it is made of, as a cut is."""
    if len(variable.columns) != 1:
        return _is_of_several(variable)
    marginal = marginals[variable.columns[0]]
    return variable.levels is None or marginal.n_distinct > len(variable.levels)


def _is_of_several(variable: Variable) -> bool:
    """Whether it is one of the columns that a user's function gives, which never move alone."""
    call = variable.expression
    is_one = isinstance(call, ContextCall) and COLUMN in dict(call.options)
    return is_one and variable.label.endswith("]")


def _spread(axes: Mapping[str, Marginal | Column], terms: Collection[Term]) -> dict[str, Column]:
    numeric = [
        key for key, axis in axes.items() if isinstance(axis, Marginal) and axis.is_continuous
    ]
    size = _POINTS_BY_DIMENSION[min(max(len(numeric), 1), 2)]
    columns = {}
    for key, axis in axes.items():
        if not isinstance(axis, Marginal):
            columns[key] = axis
        elif key in numeric[2:]:
            columns[key] = axis.quantiles(_FURTHER_QUANTILES)
        else:
            columns[key] = axis.grid(size, period_of(terms, key))
    return columns


def cross(axes: Mapping[str, Column]) -> Table:
    """Every combination, with the first axis varying fastest."""
    sizes = [len(column) for column in axes.values()]
    if (n_rows := math.prod(sizes)) > _MOST_ROWS:
        raise SplinefitError(
            f"A grid over these variables has {n_rows:,} rows, past the limit of {_MOST_ROWS:,}. "
            "Choose the points with at=."
        )
    positions = np.unravel_index(np.arange(n_rows), sizes, order="F") if sizes else ()
    columns = {name: axes[name].take(rows) for name, rows in zip(axes, positions, strict=True)}
    return Table(columns, n_rows)
