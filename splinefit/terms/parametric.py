"""Unpenalized terms: numbers, categories, regression splines and their interactions."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import partial
from typing import Any

import numpy as np

from splinefit.bases.protocol import Basis
from splinefit.bases.unpenalized.bspline import b_spline
from splinefit.bases.unpenalized.natural import natural_spline
from splinefit.bases.unpenalized.polynomial import polynomial, polynomial_surface
from splinefit.bases.unpenalized.restricted import restricted_cubic
from splinefit.bases.unpenalized.truncated import piecewise_polynomial, truncated_power
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about
from splinefit.formula import bind, columns_used, contrast_coding, full_coding
from splinefit.formula.arguments import side_by_side
from splinefit.formula.survival import STRATA
from splinefit.formula.syntax import Call, Expression, Factor, FormulaTerm
from splinefit.records import value_record
from splinefit.terms.limits import asked_size, require_size
from splinefit.terms.options import (
    along,
    constants,
    is_category,
    is_plain_text,
    learn_levels,
    numeric_variable,
    numeric_variables,
)
from splinefit.terms.parts import Contrasts, Indicators, Linear, Part, Spline, curve
from splinefit.terms.phrases import names
from splinefit.terms.sample import Sample
from splinefit.terms.term import INTERCEPT, Naming, Term
from splinefit.terms.variables import Variable

# Each function's constructor, and its parameters after x in R's order.
REGRESSION_BASES: dict[str, tuple[Callable[..., Basis], tuple[str, ...]]] = {
    "bs": (b_spline, ("df", "knots", "degree", "intercept", "boundary_knots")),
    "ns": (natural_spline, ("df", "knots", "intercept", "boundary_knots")),
    "rcs": (restricted_cubic, ("knots",)),
    "pol": (partial(polynomial, degree=2, raw=True), ("degree",)),
    "lsp": (partial(truncated_power, degree=1), ("knots",)),
    "piecewise": (piecewise_polynomial, ("knots", "degree", "continuity")),
    "truncated_power": (truncated_power, ("knots", "degree", "natural")),
}
_ALIASES = {"Boundary.knots": "boundary_knots", "include_intercept": "intercept"}
_OWN_ALIASES = {"rcs": {"parms": "knots"}, "lsp": {"parms": "knots"}, "pol": {"parms": "degree"}}


class ParametricTerm(Term):
    @property
    def is_parametric(self) -> bool:
        return True

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        part, variables, df = self.parts[0], names(self.parts[0], label_of), f"{edf[0]:.0f} df"
        if len(self.parts) > 1:
            return f"the interaction {label_of(self.source)} ({df})"
        if isinstance(part, Spline):
            basis = f"{part.description} basis of degree {part.basis.polynomials.shape[1] - 1}"
            return f"a regression spline in {variables} ({basis}, {df})"
        if isinstance(part, Linear):
            return f"a linear term in {variables}"
        if levels := part.variables[0].levels:
            return f"{variables} as a factor with {len(levels):,} levels"
        return f"a {part.description} in {variables} ({df})"

    @property
    def can_be_too_stiff(self) -> bool:
        is_line = len(self.variables) == 1 and isinstance(self.parts[0], Linear)
        return is_line or len(self.curves) == len(self.parts)

    def more_flexible(self, k: str) -> str:
        variables = ", ".join(variable.label for variable in self.variables)
        if not self.curves:
            return f"Let it bend: try s({variables}, k={k})."
        return f"Give it more df, or try {'te' if self.curves[1:] else 's'}({variables}, k={k})."


def intercept() -> Term:
    return ParametricTerm(INTERCEPT, "", (), np.ones(1))


@value_record
class NumberFactor:
    variables: tuple[Variable, ...]

    def learn(self, sample: Sample, full: bool) -> Part:
        return Linear(self.variables)


@value_record
class BasisFactor:
    variables: tuple[Variable]
    construct: Callable[..., Basis]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def least_size(self) -> int:
        return asked_size(self.options.get("df")) if self.options.get("knots") is None else 1

    def learn(self, sample: Sample, full: bool) -> Part:
        x = sample.distribution(self.variables[0], before_dropping=True)  # as R does
        return curve(self.variables, self.construct(x, **self.options))


@value_record
class PolynomialFactor:
    """``poly`` of one variable or of several."""

    variables: tuple[Variable, ...]
    options: dict[str, Any]

    def learn(self, sample: Sample, full: bool) -> Part:
        margins = []
        for variable in self.variables:
            x = sample.distribution(variable, before_dropping=True)
            if len(self.variables) == 1:
                return curve(self.variables, polynomial(x, **self.options))
            with about(variable.label, nested=True):
                margins.append(polynomial(x, **self.options))
        return curve(self.variables, polynomial_surface(margins))


@value_record
class CategoryFactor:
    variables: tuple[Variable]
    contrast: Expression | None = None
    plain_text: bool = False

    def learn(self, sample: Sample, full: bool) -> Part:
        variable = learn_levels(
            self.variables[0],
            sample,
            plain_text=self.plain_text,
            check_count=lambda n: _refuse_identifier(self.variables[0].label, n, sample.n_rows),
        )
        levels = variable.levels or ()
        every = np.arange(len(levels))
        if full:
            return Indicators((variable,), every)
        coding, suffixes = contrast_coding(self.contrast, levels)
        if isinstance(coding, int):
            return Indicators((variable,), np.delete(every, coding))
        return Contrasts((variable,), coding, suffixes)


FactorPlan = NumberFactor | BasisFactor | PolynomialFactor | CategoryFactor


def _refuse_identifier(label: str, n_levels: int, n_rows: int) -> None:
    remedy = f'Leave it out, group its levels, or make it a random effect: s({label}, bs="re").'
    require_size(n_levels, remedy)
    if n_levels > max(100, 0.9 * n_rows):
        raise SplinefitError(
            f"{label} has {n_levels:,} levels in {n_rows:,} rows, like an identifier. "
            f"The limit is nine levels to ten rows. {remedy}"
        )


def _plan_polynomial(call: Call) -> PolynomialFactor:
    """The variables come first, and any constants after them are the options."""
    named = dict(call.options)
    given = [named.pop("x"), *call.arguments] if "x" in named else call.arguments
    columns = [column for argument in given for column in side_by_side(argument)]
    n_variables = len(list(itertools.takewhile(columns_used, columns)))
    variables = numeric_variables(columns[:n_variables])
    others = Call(call.function, tuple(columns[n_variables:]), tuple(named.items()))
    options = constants(bind(others, ("degree", "raw"), ("simple",)))
    options.pop("simple", None)  # in R it only leaves out the attributes
    return PolynomialFactor(variables, options)


def plan_factor(factor: Factor, schema: Table) -> FactorPlan:
    expression = factor.expression
    if isinstance(expression, Call) and expression.function == "poly":
        return _plan_polynomial(expression)
    if isinstance(expression, Call) and expression.function in REGRESSION_BASES:
        construct, parameters = REGRESSION_BASES[expression.function]
        aliases = {alias: name for alias, name in _ALIASES.items() if name in parameters}
        aliases |= _OWN_ALIASES.get(expression.function, {})
        arguments = bind(expression, ("x", *parameters), aliases=aliases)
        variable = numeric_variable(arguments.pop("x", None))
        options = constants(arguments)
        for name in options.keys() & {"knots", "boundary_knots"}:
            options[name] = along(variable, options[name], schema)
        return BasisFactor((variable,), construct, options)
    if isinstance(expression, Call) and expression.function == "C":
        aliases = {"contr": "contrasts", "contrast": "contrasts", "object": "x"}
        arguments = bind(expression, ("x", "contrasts"), aliases=aliases)
        category = Variable(numeric_variable(arguments.get("x")).expression, "category")
        return CategoryFactor((category,), arguments.get("contrasts"))
    if isinstance(expression, Call) and expression.function == STRATA:
        if len(expression.arguments) != 1:
            raise SplinefitError("in an interaction it takes one column. Use interaction(a, b).")
        return CategoryFactor((Variable(expression.arguments[0], "category"),))
    if isinstance(expression, Call) and expression.function == "cbind":
        columns = side_by_side(expression) if expression.arguments else (None,)
        return NumberFactor(tuple(map(numeric_variable, columns)))
    if not columns_used(expression):
        raise SplinefitError("this uses no column of the data. Remove it.")
    if is_category(expression, schema):
        plain_text = is_plain_text(expression, schema)
        return CategoryFactor((Variable(expression, "category"),), plain_text=plain_text)
    return NumberFactor((Variable(expression),))


@value_record
class ParametricPlan:
    """`full` says of each factor whether, as a category, it has an indicator for every level."""

    term: FormulaTerm
    factors: tuple[FactorPlan, ...]
    full: tuple[bool, ...]

    @property
    def label(self) -> str:
        return self.term.label

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variable for factor in self.factors for variable in factor.variables)

    @property
    def least_size(self) -> int:
        return math.prod(f.least_size for f in self.factors if isinstance(f, BasisFactor))

    def learn(self, sample: Sample) -> list[Term]:
        labels = tuple(factor.label for factor in self.term.factors)
        with about(self.label):
            require_size(self.least_size, "Use a smaller interaction.", at_least=True)
        parts = []
        for label, factor, full in zip(labels, self.factors, self.full, strict=True):
            with about(label):
                parts.append(factor.learn(sample, full))
        with about(self.label):
            require_size(math.prod(part.size for part in parts), "Use a smaller interaction.")
        description = parts[0].description if len(parts) == 1 else "interaction"
        means = sample.means(parts)
        return [ParametricTerm(self.label, description, tuple(parts), means, factor_labels=labels)]


def plan_parametric(
    terms: Sequence[FormulaTerm], intercept: bool, schema: Table
) -> list[ParametricPlan]:
    plans = {}
    for factor in dict.fromkeys(factor for term in terms for factor in term.factors):
        with about(factor.label):
            plans[factor] = plan_factor(factor, schema)
    categories = {
        factor.label for factor, plan in plans.items() if isinstance(plan, CategoryFactor)
    }
    return [
        ParametricPlan(term, tuple(plans[factor] for factor in term.factors), full)
        for term, full in zip(terms, full_coding(terms, categories, intercept), strict=True)
    ]
