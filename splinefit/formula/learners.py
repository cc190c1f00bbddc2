"""Functions that must see all the rows. Each gives back an expression that need not."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Labels, Level, Numbers, Table
from splinefit.data.distribution import Distribution, distribution_of
from splinefit.data.levels import as_labels
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, counted, note, suggestion
from splinefit.formula.arguments import (
    Signature,
    flag_setting,
    number_setting,
    numbers_setting,
    whole_setting,
)
from splinefit.formula.categories import interval_labels
from splinefit.formula.evaluation import evaluate
from splinefit.formula.operands import level_text, value_of
from splinefit.formula.syntax import Call, Constant, Expression, Value, label_of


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
        distribution = distribution_of(self.source.map(partial(_numbers, self.expression)))
        if not distribution.n_distinct:
            raise SplinefitError(
                f"{self.label} has no values: there are no rows, or all are missing."
            )
        return distribution

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return self.source.reduce(partial(_levels, self.expression), _merged_levels).levels

    def is_factor(self) -> bool:
        """Whether it is a Categorical or was made a factor, as opposed to numbers or plain text."""
        made = isinstance(self.expression, Call) and self.expression.function == "factor"
        return made or self.source.reduce(partial(_is_declared, self.expression), max)

    def through(self, function: str, **settings: Value) -> Call:
        options = tuple((name, Constant(value)) for name, value in settings.items())
        return Call(function, (self.expression,), options, self.label)


def _numbers(expression: Expression, table: Table) -> Floats:
    return numbers_of(evaluate(expression, table), label_of(expression))


def _is_declared(expression: Expression, table: Table) -> bool:
    column = evaluate(expression, table)
    return isinstance(column, Labels) and column.declared


def _levels(expression: Expression, table: Table) -> Labels:
    return as_labels(evaluate(expression, table)).take(np.empty(0, dtype=np.intp))


def _merged_levels(first: Labels, second: Labels) -> Labels:
    levels = list(dict.fromkeys(first.levels + second.levels))
    declared = first.declared or second.declared
    if not declared:
        levels.sort(key=lambda level: (isinstance(level, str), level))
    return Labels(first.codes, tuple(levels), declared)


def _statistic(compute: Callable[..., Floats | float]) -> Callable[..., Expression]:
    def learn(x: Variable, na_rm: Value = None, **settings: Value) -> Expression:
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


def _scale(x: Variable, center: Value = True, scale: Value = True, ddof: Value = 1) -> Expression:
    """As in R, the default scale is the root mean square about the centre that is used."""
    middle = x.distribution.mean if center is True else number_setting("center", center)
    if scale is True:
        data = x.distribution
        if data.n_distinct == 1 and data.low == middle:
            raise SplinefitError(f"{x.label} is constant, so it cannot be scaled. Leave it out.")
        shift = data.n_rows / max(data.n_rows - whole_setting("ddof", ddof, 0, 1), 1)
        scale = math.sqrt(_variance(data, ddof) + shift * (data.mean - middle) ** 2)
    divisor = 1.0 if scale is False else number_setting("scale", scale)
    centred = Call("+", (x.expression, Constant(-middle)), label=x.label)
    return Call("/", (centred, Constant(divisor)))


def _cut(x: Variable, breaks: Value = None, **settings: Value) -> Expression:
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


def _qcut(x: Variable, q: Value = None, labels: Value = None) -> Expression:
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
) -> Expression:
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
    texts = [level_text(known) for known in levels]
    return texts.index(level_text(level)) if level_text(level) in texts else None


def _relevel(x: Variable, ref: Value = None) -> Expression:
    """As in R, a number that could be a position is one, and text is a level."""
    levels = x.levels
    is_position = type(ref) is int and 1 <= ref <= len(levels)
    first = ref - 1 if is_position and isinstance(ref, int) else position_of(ref, levels)
    if first is None:
        raise SplinefitError(f"ref={ref!r} is not a level of {x.label}. {suggestion(ref, levels)}")
    return x.through("<in order>", levels=(levels[first], *levels[:first], *levels[first + 1 :]))


def _summary(compute: Callable[..., Floats | float], *settings: str) -> "Learner":
    aliases = {"q": "probs"} if "probs" in settings else {}
    return _statistic(compute), Signature(settings=(*settings, "na.rm"), aliases=aliases)


Learner = tuple[Callable[..., Expression], Signature]
_CUT_SETTINGS = ("breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")
_CUT_ALIASES = {"bins": "breaks", "include_lowest": "include.lowest"}
_SCALE = Signature(settings=("center", "scale", "ddof"), aliases={"rescale": "scale"})

STATISTICS: dict[str, Learner] = {
    "mean": _summary(lambda x: x.mean),
    "median": _summary(lambda x: x.quantiles(0.5)),
    "min": _summary(lambda x: x.low),
    "max": _summary(lambda x: x.high),
    "range": _summary(lambda x: np.array([x.low, x.high])),
    "sum": _summary(lambda x: float(x.counts @ x.values)),
    "IQR": _summary(lambda x: np.diff(x.quantiles([0.25, 0.75]))),
    "quantile": _summary(_quantile, "probs"),
    "percentile": _summary(partial(_quantile, top=100), "probs"),
    "sd": _summary(_sd, "ddof"),
    "var": _summary(_variance, "ddof"),
    "np.std": _summary(partial(_sd, ddof=0), "ddof"),
    "np.var": _summary(partial(_variance, ddof=0), "ddof"),
}
LEARNERS: dict[str, Learner] = {
    **STATISTICS,
    "scale": (_scale, _SCALE),
    "standardize": (partial(_scale, ddof=0), _SCALE),  # the divisor of patsy and formulaic
    "center": (partial(_scale, scale=False), Signature()),
    "cut": (_cut, Signature(settings=_CUT_SETTINGS, aliases=_CUT_ALIASES)),
    "qcut": (_qcut, Signature(settings=("q", "labels"))),
    "relevel": (_relevel, Signature(settings=("ref",))),
}
