"""Functions that must see all the rows. Each gives back an expression that need not."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Dates, Labels, Level, Numbers
from splinefit.data.levels import as_level, codes_in
from splinefit.errors import SplinefitError, counted, note, suggestion, warn
from splinefit.formula.arguments import (
    Signature,
    flag_setting,
    number_setting,
    numbers_setting,
    whole_setting,
)
from splinefit.formula.categories import interval_labels
from splinefit.formula.factors import as_factor
from splinefit.formula.operands import value_of
from splinefit.formula.summaries import SUMMARIES, Learner, quantiles, standard_deviation
from splinefit.formula.syntax import Call, Constant, Value
from splinefit.formula.variable import Variable


def _scale(
    x: Variable, center: Value = True, scale: Value = True, ddof: Value = 1
) -> Constant | Call:
    """As in R, the default scale is the root mean square about the centre that is used."""
    middle = x.distribution.mean if center is True else number_setting("center", center)
    if scale is True:
        data = x.distribution
        if data.n_distinct == 1 and data.low == middle:
            raise SplinefitError(f"{x.label} is constant, so it cannot be scaled. Leave it out.")
        shift = data.n_rows / max(data.n_rows - whole_setting("ddof", ddof, 0, 1), 1)
        scale = math.hypot(standard_deviation(x, ddof), math.sqrt(shift) * (data.mean - middle))
    divisor = 1.0 if scale is False else number_setting("scale", scale)
    centred = Call("+", (x.expression, Constant(-middle)), label=x.label)
    return Call("/", (centred, Constant(divisor)))


def _cut(x: Variable, breaks: Value = None, **settings: Value) -> Constant | Call:
    if breaks is None:
        raise SplinefitError("Give the number of bins or their edges, as in cut(x, 4).")
    edges = np.sort(numbers_setting("breaks", breaks))
    if len(edges) > 1:
        if len(np.unique(edges)) < len(edges):
            raise SplinefitError(f"The edges {breaks!r} are not distinct. qcut() merges tied ones.")
        return _binned(x, edges, False, **settings)
    n_bins = whole_setting("The number of bins", value_of(Numbers(edges)), 2)
    low, high = x.distribution.low, x.distribution.high
    edges = np.linspace(low, high, n_bins + 1)
    edges[[0, -1]] = low - (high - low) / 1000, high + (high - low) / 1000
    if len(np.unique(edges)) < len(edges):
        raise SplinefitError(f"{x.label} is constant, so it cannot be cut into bins. Leave it out.")
    return _binned(x, edges, True, **settings)


def _qcut(x: Variable, q: Value = None, labels: Value = None) -> Constant | Call:
    if q is None:
        raise SplinefitError("Give the number of bins or their quantiles, as in qcut(x, 4).")
    if not isinstance(q, tuple):
        n_bins = whole_setting("The number of bins", q, 2)
        q = tuple(i / n_bins for i in range(n_bins + 1))
    edges = np.unique(quantiles(x, q))
    if len(edges) < min(len(q), 3) or len(edges) < 2:
        raise SplinefitError(f"{x.label} has too many ties for quantile bins. Give edges to cut().")
    if len(edges) < len(q):
        note(
            f"Tied quantiles leave {counted(len(edges) - 1, 'bin')} of the {len(q) - 1} asked for."
        )
    return _binned(x, edges, 0 in q and 1 in q, labels=labels, include_lowest=True)


def _binned(
    x: Variable,
    edges: Floats,
    open_ended: bool,
    labels: Value = None,
    include_lowest: Value = False,
    right: Value = True,
    dig_lab: Value = 3,
    ordered_result: Value = None,
) -> Constant | Call:
    """Edges that were learned are `open_ended`, so that a held-out row always has a bin."""
    right, closed = flag_setting("right", right), flag_setting("include.lowest", include_lowest)
    if labels is None:
        digits = whole_setting("dig.lab", dig_lab, 1, 17)
        labels = interval_labels(edges, digits, right=right, closed=closed)
    bounds = edges.tolist()
    if open_ended:
        bounds[0], bounds[-1] = -math.inf, math.inf
    return x.through("<bins>", edges=tuple(bounds), labels=labels, right=right, closed=closed)


def position_of(level: Value, levels: tuple[Level, ...]) -> int | None:
    one_row = Labels(np.zeros(1, dtype=np.intp), (as_level(level),))
    position = int(codes_in(one_row, levels, "", unseen=-1)[0])
    return None if position < 0 else position


def reference_position(reference: Value, levels: tuple[Level, ...]) -> int:
    """As in R, a number that could be a position is one, counted from 1."""
    named = position_of(reference, levels)
    if isinstance(reference, float) and reference.is_integer():
        reference = int(reference)
    if type(reference) is int and 1 <= reference <= len(levels):
        if named not in (None, reference - 1):
            warn(
                f"The reference {reference} is read as a position, so it is the level "
                f"{levels[reference - 1]!r}. For the level {reference}, write '{reference}'."
            )
        return reference - 1
    if named is None:
        raise SplinefitError(
            f"The reference {reference!r} is not a level. {suggestion(reference, levels)}"
        )
    return named


def _relevel(x: Variable, ref: Value = None) -> Constant | Call:
    x = as_factor(x)
    levels = x.levels
    first = reference_position(ref, levels)
    return x.through("<in order>", levels=(levels[first], *levels[:first], *levels[first + 1 :]))


def _in_pandas(
    learn: Callable[..., Constant | Call], x: Variable, **settings: Value
) -> Constant | Call:
    """pandas numbers the bins from 0, where R numbers them from 1."""
    bins = learn(x, **settings)
    if settings.get("labels") is not False:
        return bins
    return Call("+", (replace(bins, label=x.label), Constant(-1)))


def _r_cut(x: Variable, **settings: Value) -> Constant | Call:
    """R's bins of dates hold their first day, where those of numbers hold their last value."""
    return _cut(x, **{"right": not x.holds(Dates), **settings})


_CUT_SETTINGS = ("breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")
_CUT_ALIASES = {"bins": "breaks", "include_lowest": "include.lowest"}
_PANDAS_CUT = Signature(
    settings=("breaks", "right", "labels"),
    aliases=_CUT_ALIASES,
    by_name=("include.lowest", "dig.lab", "ordered_result"),
)
_SCALE = Signature(settings=("center", "scale", "ddof"), aliases={"rescale": "scale"})

LEARNERS: dict[str, Learner] = {
    **SUMMARIES,
    "scale": (_scale, _SCALE),
    "standardize": (partial(_scale, ddof=0), _SCALE),  # the divisor of patsy and formulaic
    "center": (partial(_scale, scale=False), Signature()),
    "cut": (_r_cut, Signature(settings=_CUT_SETTINGS, aliases=_CUT_ALIASES)),
    "qcut": (_qcut, Signature(settings=("q", "labels"))),
    "pd.cut": (partial(_in_pandas, _cut), _PANDAS_CUT),
    "pd.qcut": (partial(_in_pandas, _qcut), Signature(settings=("q", "labels"))),
    "relevel": (_relevel, Signature(settings=("ref",))),
}
