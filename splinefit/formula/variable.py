"""An expression over all the training rows, which functions that learn can question."""

from functools import partial

from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Dates, Labels, Level, Logicals, Table
from splinefit.data.distribution import Distribution, distribution_of
from splinefit.data.levels import as_labels, levels_of
from splinefit.data.source import Source, cached_pass
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import numbers_setting
from splinefit.formula.evaluation import evaluate, operand_of
from splinefit.formula.syntax import Call, Constant, Expression, Value, label_of
from splinefit.records import record


@record
class Variable:
    """A frozen expression over all the rows."""

    expression: Expression
    source: Source[Table]

    @property
    def label(self) -> str:
        return label_of(self.expression)

    @cached_pass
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

    @property
    def unchecked(self) -> Source[Column]:
        """The columns, which may be infinite, as the levels of a factor may."""
        return self.source.map(partial(_unchecked, self.expression))

    def holds(self, kind: type[Dates | Labels | Logicals]) -> bool:
        if isinstance(self.expression, Constant):
            return False
        return self.source.reduce(partial(_holds, self.expression, kind), max)

    @cached_pass
    def declared_levels(self) -> tuple[Level, ...] | None:
        """The levels of a Categorical, unused ones too, since R counts them in positions."""
        orders = self.columns.reduce(_declared_levels, lambda first, second: first | second)
        return next(iter(orders)) if len(orders) == 1 else None

    @cached_pass
    def levels(self) -> tuple[Level, ...]:
        if _drops_unused_levels(self._bare):
            return levels_of(self.columns)
        return self.declared_levels or levels_of(self.columns)

    def is_factor(self) -> bool:
        """Whether it is a Categorical or was made a factor, as opposed to numbers or plain text."""
        made = isinstance(self._bare, Call) and self._bare.function in ("factor", "as.factor")
        return made or self.declared_levels is not None

    def through(self, function: str, **settings: Value) -> Call:
        options = tuple((name, Constant(value)) for name, value in settings.items())
        return Call(function, (self.expression,), options, self.label)

    @property
    def _bare(self) -> Expression:
        inner = self.expression
        while isinstance(inner, Call) and inner.function == "I":
            inner = inner.arguments[0]
        return inner


def _unchecked(expression: Expression, table: Table) -> Column:
    return operand_of(expression, table).column


def _holds(expression: Expression, kind: type[Column], table: Table) -> bool:
    return isinstance(_unchecked(expression, table.take(slice(0, 0))), kind)


def _declared_levels(column: Column) -> frozenset[tuple[Level, ...]]:
    is_declared = isinstance(column, Labels) and column.declared
    return frozenset([as_labels(column).levels] if is_declared else [])


def _drops_unused_levels(expression: Expression) -> bool:
    """R's ``factor`` does, unless it is given the levels. ``as.factor`` does not."""
    if not isinstance(expression, Call):
        return False
    options = dict(expression.options)
    if expression.function == "factor":
        return options.get("levels", Constant(None)) == Constant(None)
    return expression.function == "interaction" and options.get("drop") == Constant(True)
