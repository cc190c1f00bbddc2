"""Reading and learning a smooth whose arguments are matrices, ``cbind(...)`` or ``lags(...)``."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.columns import Numbers, Table
from splinefit.data.matrices import Matrix
from splinefit.errors import SplinefitError, about, listing
from splinefit.formula import label_of
from splinefit.formula.entries import LAGS, Entry, Lags, entries_in, lags_in
from splinefit.formula.syntax import SMOOTHS, Call, Constant, Expression, Name, walk
from splinefit.records import record, value_record
from splinefit.terms.constraints import with_free_columns
from splinefit.terms.functional.sums import Argument, Summed, SummedTerm
from splinefit.terms.options import is_category
from splinefit.terms.parts import Linear, Part, product_columns
from splinefit.terms.penalties import DensePenalty, DiagonalPenalty, Penalty
from splinefit.terms.sample import Sample, range_of
from splinefit.terms.smooth_calls import is_default_by, plan_smooth
from splinefit.terms.smooth_options import By, SmoothSettings
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, distinct

_NOT_FOR_SUMS = {
    "df": "Use lam= or k=.",
    "shape": "The shape of a sum is not that of its parts.",
}
_LAG = "lag"
_DEFAULT_K = 10
_UNSEEN = 1e-8
"""A function is lost in the sum if no more than this share of its size is left."""


def is_sum(call: Call, schema: Table) -> bool:
    if call.function not in SMOOTHS:
        return False
    by = [value for name, value in call.options if name == "by"]
    return any(_widths(argument, schema) for argument in (*call.arguments, *by))


def plan_lags(call: Call, schema: Table, settings: SmoothSettings) -> "SumPlan":
    """``lags(x, 0:14)`` alone is linear in x, with a coefficient that is smooth in the lag."""
    lags = Lags.of(call)
    options = dict(lags.options)
    if len(lags.lags) < 3:
        raise SplinefitError("a curve needs three lags. For fewer, make columns with .shift().")
    if "knots" not in options:
        options.setdefault("k", Constant(min(_DEFAULT_K, len(lags.lags))))
    bare = replace(call, options=tuple(o for o in call.options if o not in lags.options))
    smooth = Call("s", (Constant(lags.lags),), (*options.items(), ("by", bare)))
    return replace(plan_sum(smooth, schema, settings), label=_short_label(call))


def plan_sum(call: Call, schema: Table, settings: SmoothSettings) -> "SumPlan":
    options, inputs = dict(filterfalse(is_default_by, call.options)), list(call.arguments)
    for name in options.keys() & _NOT_FOR_SUMS:
        raise SplinefitError(f"a sum over lags or columns takes no {name}=. {_NOT_FOR_SUMS[name]}")
    by = [given] if (given := options.pop("by", Constant(None))) != Constant(None) else []
    levels = None
    if by and not _widths(given, schema) and is_category(given, schema):
        levels = By.read(by.pop(), schema)
    label = f"{call.function}({', '.join(map(_short_label, inputs))})"
    label += "".join(f":{_short_label(own)}" for own in by)
    lags = _shared_lags([*inputs, *by])
    if lags and call.function != "s" and not any(isinstance(own, Constant) for own in inputs):
        inputs.append(Constant(lags))
    width = _shared_width([*inputs, *by], schema)
    arguments = tuple(_argument(own, width, schema) for own in (*inputs, *by))
    if len({own.name for own in arguments}) < len(arguments):
        raise SplinefitError(
            f"its variables are {listing(own.name for own in arguments)}, and each needs a name of "
            "its own. Give each once, and rename a column that is called lag."
        )
    names = [Name(own.name) for own in arguments]
    plain = Table({own.name: Numbers(np.empty(0)) for own in arguments}, 0)
    of_one = replace(call, arguments=tuple(names[: len(inputs)]), options=tuple(options.items()))
    summand = plan_smooth(of_one, plain, settings)
    if not isinstance(summand, SmoothPlan):
        raise SplinefitError(
            "a random effect or a curve for each group cannot be summed. Drop bs=."
        )
    return SumPlan(label, summand, arguments, has_multiplier=bool(by), by=levels)


def _widths(expression: Expression, schema: Table) -> set[int]:
    """Of the matrices within it."""
    found = set()
    for node in walk(expression):
        if isinstance(node, Name) and isinstance(column := schema[node.name], Matrix):
            found.add(column.entries.shape[1])
        elif isinstance(node, Call) and node.function == LAGS:
            found.add(len(Lags.of(node).lags))
        elif isinstance(node, Call) and _is_cbind(node):
            found.add(len(node.arguments))
    return found


def _is_cbind(call: Call) -> bool:
    """As written. The columns that a user's function returns are held in one too."""
    return call.function == "cbind" and call.label.startswith("cbind(")


def _shared_width(expressions: Sequence[Expression], schema: Table) -> int:
    widths = [
        (_name(own), width)
        for own in expressions
        for width in ({len(_row(own))} if isinstance(own, Constant) else _widths(own, schema))
    ]
    if len({width for _, width in widths}) > 1:
        found = ", ".join(f"{name} has {width}" for name, width in widths)
        raise SplinefitError(
            f"the matrices must have the same number of columns, but {found}. Give each a column "
            "for every lag or position."
        )
    return widths[0][1]


def _shared_lags(expressions: Sequence[Expression]) -> tuple[int, ...]:
    calls = [Lags.of(call) for expression in expressions for call in lags_in(expression)]
    if options := [name for own in calls for name, _ in own.options]:
        raise SplinefitError(f"{options[0]}= belongs to the smooth. Move it outside lags().")
    if len({own.lags for own in calls}) > 1:
        raise SplinefitError("its lags() have different lags. Give them all the same ones.")
    return calls[0].lags if calls else ()


def _row(constant: Constant) -> Floats:
    if not (isinstance(constant.value, tuple) and all(map(is_number, constant.value))):
        raise SplinefitError(
            f"{label_of(constant)} is neither a matrix nor a number for each of its columns, such "
            "as 0:14. Give options by name."
        )
    return np.array(constant.value, dtype=float)


def _argument(expression: Expression, width: int, schema: Table) -> Argument:
    if isinstance(expression, Constant):
        return Argument(_LAG, row=_row(expression))
    if not _widths(expression, schema) and is_category(expression, schema):
        raise SplinefitError(
            f"{label_of(expression)} is a category, which cannot be in a sum over lags or columns. "
            "For a sum for each of its levels, give it as by=."
        )
    entries = (Variable(_entry(expression, j, schema)) for j in range(width))
    is_column = isinstance(expression, Name) and bool(_widths(expression, schema))
    return Argument(_name(expression), tuple(entries), is_column=is_column)


def _entry(expression: Expression, j: int, schema: Table) -> Expression:
    """Column `j` of an expression of matrices. Anything else is the same in every column."""
    if isinstance(expression, Constant) or not _widths(expression, schema):
        return expression
    if isinstance(expression, Name):
        return Entry(expression.name, j, _widths(expression, schema).pop()).call
    if expression.function == "cbind":
        return expression.arguments[j]
    if expression.function == LAGS:
        assert isinstance(expression, Call)
        lags = Lags.of(expression)
        return _lagged(lags.series, Entry("", lags.lags[j], clock=lags.clock))
    return _within(expression, partial(_entry, j=j, schema=schema), f"[, {j + 1}]")


def _lagged(expression: Expression, lag: Entry) -> Expression:
    if isinstance(expression, Name):
        return replace(lag, name=expression.name).call
    return _within(expression, partial(_lagged, lag=lag), lag.suffix)


def _within(
    expression: Expression, change: Callable[[Expression], Expression], suffix: str
) -> Expression:
    if isinstance(expression, Constant | Name):
        return expression
    return replace(
        expression,
        arguments=tuple(map(change, expression.arguments)),
        options=tuple((name, change(value)) for name, value in expression.options),
        label=f"({expression.label}){suffix}",
    )


def _name(expression: Expression) -> str:
    if isinstance(expression, Call) and expression.function == LAGS:
        return label_of(Lags.of(expression).series)
    return _LAG if isinstance(expression, Constant) else _short_label(expression)


def _short_label(expression: Expression) -> str:
    """Without the options of ``lags``, and with only the ends of a long ``cbind``."""
    if isinstance(expression, Call) and expression.function == LAGS:
        lags = Lags.of(expression)
        return f"lags({label_of(lags.series)}, {lags.lags_label})"
    label = label_of(expression)
    if isinstance(expression, Call) and label.startswith("cbind(") and expression.arguments[3:]:
        return (
            f"cbind({label_of(expression.arguments[0])}, ..., {label_of(expression.arguments[-1])})"
        )
    return label


class _Multiplier(By):
    def _note_if_coded(self, sample: Sample) -> None:
        """A matrix of a few whole numbers cannot have been meant as a factor."""


@record
class _Weighted(Sample):
    """Its means are those of the columns times a multiplier."""

    multiplier: tuple[Part, ...] = ()

    def means(self, parts: Sequence[Part]) -> Floats:
        return super().means((*parts, *self.multiplier))


@value_record
class SumPlan:
    label: str
    summand: SmoothPlan
    """Without the multiplier, which is the last of the `arguments`."""
    arguments: tuple[Argument, ...]
    has_multiplier: bool
    by: By | None = None
    """A factor, each of whose levels has a sum of its own."""
    pooled: tuple[Argument, ...] = ()
    """Those of the terms that have its ``id=``."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        entries = (variable for own in self.arguments for variable in own.entries)
        return distinct([*entries, *([self.by.variable] if self.by else [])])

    def sharing(self, summand: SmoothPlan, plans: Sequence["SumPlan"]) -> "SumPlan":
        """With a `summand` whose basis is built on the arguments of all the `plans`."""
        sources = [
            [replace(own, name=f"{own.name} of {plan.label}") for own in plan.arguments]
            for plan in plans
        ]
        inputs = tuple(tuple(a.variable for a in own[: len(summand.inputs)]) for own in sources)
        pooled = tuple(argument for own in sources for argument in own)
        return replace(self, summand=replace(summand, pooled=inputs), pooled=pooled)

    @property
    def least_size(self) -> int:
        return self.summand.least_size

    def learn(self, sample: Sample) -> list[Term]:
        """The basis is that of a smooth of all the columns, stacked."""
        rows = sample.kept.map(partial(_stacked, self.arguments + self.pooled))
        pooled = Sample(rows, rows)
        one = self._summand(sample, pooled)
        with about(self.label):
            arguments = tuple(_learned(own, sample, pooled) for own in self.arguments)
            if all(own.row is not None for own in arguments):
                raise SplinefitError("it is the same in every row. Remove the term.")
            part = Summed.of(one.parts, arguments)
            transform, penalty = _without_unseen(one, part, sample, pooled)
            means, description = sample.means([part]) @ transform, f"{one.description}, summed"
            term = replace(
                SummedTerm(self.label, description, (part,), means, transform, penalty),
                shared_id=one.shared_id,
                zero_at=one.zero_at,
                lams_per_sp=one.lams_per_sp,
            )
            return self.by.apply(term, sample) if self.by else [term]

    def _summand(self, sample: Sample, pooled: Sample) -> Term:
        """As in mgcv, it is centred unless the sum of the multipliers differs between rows."""
        plan = replace(self.summand, label=self.label)
        if not self.has_multiplier:
            return plan.learn(pooled)[0]
        by = self.arguments[-1]
        sums = sample.kept.map(lambda frame: sum(by.values(frame, j) for j in range(by.width)))
        low, high = range_of(sums)  # type: ignore[arg-type]
        rounding = _UNSEEN * by.width * max(map(abs, pooled.range(by.variable)))
        # Multipliers that sum to zero lose the constant altogether, so there is none to centre.
        is_uncentred = high - low > rounding or abs(high) <= rounding
        if is_uncentred or plan.function == "ti":
            return replace(plan, by=_Multiplier(by.variable, plain_text=False)).learn(pooled)[0]
        multiplier = (Linear((by.variable,)),)
        (term,) = plan.learn(_Weighted(pooled.kept, pooled.kept, multiplier=multiplier))
        return replace(term, parts=term.parts + multiplier)


def _stacked(arguments: tuple[Argument, ...], frame: Table) -> Table:
    columns = {
        own.variable.key: Numbers(np.concatenate([own.values(frame, j) for j in range(own.width)]))
        for own in arguments
    }
    return Table(columns, frame.n_rows * arguments[0].width)


def _learned(argument: Argument, sample: Sample, pooled: Sample) -> Argument:
    """A matrix whose rows are all the same, such as one of lags, is no predictor."""
    if argument.row is not None:
        return argument
    if argument.is_column or not any(entry.columns for entry in argument.entries):
        row = []
        for low, high in map(sample.range, argument.entries):
            if low != high:
                break
            row.append(low)
        if len(row) == argument.width and len(set(row)) > 1:
            return replace(argument, entries=(), row=np.array(row))
    elif any(e.width for e in entries_in([argument.entries[0].expression])) and all(
        low == high for low, high in map(sample.range, argument.entries)
    ):
        raise SplinefitError(
            f"{argument.name} is the same in every row. Give its values as a matrix of their own."
        )
    quartiles = pooled.distribution(argument.variable).quantiles(np.linspace(0, 1, 5))
    return replace(argument, quartiles=quartiles)


def _without_unseen(
    one: Term, part: Summed, sample: Sample, pooled: Sample
) -> tuple[Floats, Penalty | None]:
    """Drop the unpenalized functions that sum to zero in every row, such as a line in the lag."""
    transform, penalty, free = one.transform, one.penalty, ~one.is_penalized
    assert transform is not None
    if not free.any():
        return transform, penalty
    own, count = transform[:, free], int(free.sum())
    summed = sample.triangle(lambda frame: own.T @ part.columns(frame), (), count)
    apart = pooled.triangle(lambda frame: own.T @ product_columns(one.parts, frame), (), count)
    sizes = np.maximum(np.linalg.norm(apart, axis=0), np.finfo(float).tiny)
    _, left, directions = np.linalg.svd(summed / sizes)
    n_seen = int(np.sum(left > _UNSEEN * part.arguments[0].width))
    if n_seen == count:
        return transform, penalty
    if not n_seen and free.all():
        raise SplinefitError("its sum is the same in every row. Remove the term.")
    seen = own @ (directions[:n_seen] / sizes).T
    if penalty is not None:
        assert isinstance(penalty, DiagonalPenalty | DensePenalty)
        penalty = replace(penalty, roughness=with_free_columns(penalty.roughness, ~free, n_seen))
    return np.hstack([transform[:, ~free], seen]), penalty
