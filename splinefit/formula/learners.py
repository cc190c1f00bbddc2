"""Functions that must see all the rows. Each gives back an expression that need not."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Labels, Level, Numbers, Table
from splinefit.data.distribution import Distribution, distribution_of
from splinefit.data.levels import as_labels, as_level, codes_in, levels_of
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, counted, note, suggestion, warn
from splinefit.formula.arguments import (
    Signature,
    flag_setting,
    number_setting,
    numbers_setting,
    whole_setting,
)
from splinefit.formula.categories import interval_labels
from splinefit.formula.evaluation import evaluate
from splinefit.formula.operands import value_of
from splinefit.formula.syntax import Call, Constant, Expression, Value, label_of

Learner = tuple[Callable[..., Constant | Call], Signature]


@dataclass(frozen=True, eq=False)
class Variable:
    """A frozen expression over all the rows."""

    expression: Expression
    source: Source[Table]

    @property
    def label(self) -> str:
        return label_of(self.expression)

    @cached_property
    def distribution(self) -> Distribution:
        if isinstance(self.expression, Constant):
            return Distribution.of(numbers_setting(self.label, self.expression.value))
        distribution = distribution_of(self.columns.map(partial(numbers_of, label=self.label)))
        if not distribution.n_distinct:
            raise SplinefitError(
                f"{self.label} has no values: there are no rows, or all are missing."
            )
        return distribution

    @property
    def columns(self) -> Source[Column]:
        return self.source.map(partial(evaluate, self.expression))

    @cached_property
    def declared_levels(self) -> tuple[Level, ...] | None:
        """The levels of a Categorical, unused ones too, since R counts them in positions."""
        orders = self.columns.reduce(_declared_levels, lambda first, second: first | second)
        return next(iter(orders)) if len(orders) == 1 else None

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return self.declared_levels or levels_of(self.columns)

    def is_factor(self) -> bool:
        """Whether it is a Categorical or was made a factor, as opposed to numbers or plain text."""
        made = isinstance(self.expression, Call) and self.expression.function == "factor"
        return made or self.declared_levels is not None

    def through(self, function: str, **settings: Value) -> Call:
        options = tuple((name, Constant(value)) for name, value in settings.items())
        return Call(function, (self.expression,), options, self.label)


def _declared_levels(column: Column) -> frozenset[tuple[Level, ...]]:
    is_declared = isinstance(column, Labels) and column.declared
    return frozenset([as_labels(column).levels] if is_declared else [])


def _statistic(compute: Callable[..., Floats | float]) -> Callable[..., Constant | Call]:
    def learn(x: Variable, na_rm: Value = None, **settings: Value) -> Constant | Call:
        """Missing values are always left out."""
        return Constant(value_of(Numbers(np.atleast_1d(compute(x.distribution, **settings)))))

    return learn


def _variance(x: Distribution, ddof: Value = 1) -> float:
    divisor = x.n_rows - whole_setting("ddof", ddof, 0, 1)
    if divisor < 1:
        raise SplinefitError("One value has no variance.")
    return x.variance * (x.n_rows - 1) / divisor


def _sd(x: Distribution, ddof: Value = 1) -> float:
    return math.sqrt(_variance(x, ddof))


def _quantile(x: Distribution, probs: Value = (0, 0.25, 0.5, 0.75, 1), top: int = 1) -> Floats:
    shares = numbers_setting("probs", probs) / top
    if shares.min() < 0 or shares.max() > 1:
        raise SplinefitError(f"The quantiles must lie from 0 to {top}, not at {probs!r}.")
    return x.quantiles(shares)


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
        scale = math.hypot(_sd(data, ddof), math.sqrt(shift) * (data.mean - middle))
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
    edges = np.unique(_quantile(x.distribution, q))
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
    levels = x.levels
    first = reference_position(ref, levels)
    return x.through("<in order>", levels=(levels[first], *levels[:first], *levels[first + 1 :]))


def _summary(compute: Callable[..., Floats | float], *settings: str) -> Learner:
    aliases = {"q": "probs"} if "probs" in settings else {}
    return _statistic(compute), Signature(settings=(*settings, "na.rm"), aliases=aliases)


_CUT_SETTINGS = ("breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")
_CUT_ALIASES = {"bins": "breaks", "include_lowest": "include.lowest"}
_SCALE = Signature(settings=("center", "scale", "ddof"), aliases={"rescale": "scale"})

LEARNERS: dict[str, Learner] = {
    "mean": _summary(lambda x: x.mean),
    "median": _summary(lambda x: x.quantiles(0.5)),
    "min": _summary(lambda x: x.low),
    "max": _summary(lambda x: x.high),
    "range": _summary(lambda x: np.array([x.low, x.high])),
    "sum": _summary(lambda x: x.total),
    "IQR": _summary(lambda x: np.diff(x.quantiles([0.25, 0.75]))),
    "quantile": _summary(_quantile, "probs"),
    "percentile": _summary(partial(_quantile, top=100), "probs"),
    "sd": _summary(_sd, "ddof"),
    "var": _summary(_variance, "ddof"),
    "np.std": _summary(partial(_sd, ddof=0), "ddof"),
    "np.var": _summary(partial(_variance, ddof=0), "ddof"),
    "scale": (_scale, _SCALE),
    "standardize": (partial(_scale, ddof=0), _SCALE),  # the divisor of patsy and formulaic
    "center": (partial(_scale, scale=False), Signature()),
    "cut": (_cut, Signature(settings=_CUT_SETTINGS, aliases=_CUT_ALIASES)),
    "qcut": (_qcut, Signature(settings=("q", "labels"))),
    "relevel": (_relevel, Signature(settings=("ref",))),
}
