"""``lo(x, z, span=, degree=)``: a local regression term.

Its columns hold only its trend, the polynomial of its degree, which is estimated jointly with all
the other columns. The rest is no combination of fixed columns, and is found by backfitting.
"""

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.columns import Table
from splinefit.data.source import in_memory
from splinefit.errors import SplinefitError, about
from splinefit.formula import bind, label_of
from splinefit.formula.syntax import Call, Constant
from splinefit.records import record, value_record
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS
from splinefit.smoothers.loess.polynomials import monomials
from splinefit.terms.backfitted.local_curves import NonparametricPart
from splinefit.terms.options import constants, numeric_variables
from splinefit.terms.parts import Part
from splinefit.terms.phrases import edf_text, names
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import DevianceTest, Naming, Term
from splinefit.terms.variables import Variable


@record
class LocalTrend(Part):
    """The centred monomials of a local regression's variables, the linear ones first."""

    centre: Floats
    spread: Floats
    monomial_means: Floats
    span: float
    degree: int

    @property
    def description(self) -> str:
        return f"local {'linear' if self.degree == 1 else 'quadratic'}, span {self.span:g}"

    @property
    def size(self) -> int:
        return len(self.monomial_means)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return (monomials(self.standardised(frame), self.degree)[:, 1:] - self.monomial_means).T

    def standardised(self, frame: Table) -> Floats:
        """A column a variable."""
        x = np.column_stack([variable.values(frame) for variable in self.variables])
        return (x - self.centre) / self.spread


@record
class LocalTerm(Term):
    fitted: NonparametricPart | None = None

    has_basis = False

    @property
    def trend(self) -> LocalTrend:
        assert isinstance(self.parts[0], LocalTrend)
        return self.parts[0]

    @property
    def nonparametric_df(self) -> float:
        return self.fitted.df if self.fitted else 0.0

    def nonparametric_values(self, frame: Table) -> Floats | float:
        return self.fitted.values(self.trend.standardised(frame)) if self.fitted else 0.0

    def nonparametric_errors(self, frame: Table) -> Floats:
        assert self.fitted
        return self.fitted.noise.at(self.trend.standardised(frame)) @ self.fitted.root

    def nonparametric_leverage(self, frame: Table) -> Floats | float:
        return self.fitted.leverage_at(self.trend.standardised(frame)) if self.fitted else 0.0

    @property
    def deviance_tests(self) -> tuple[DevianceTest, DevianceTest] | None:
        return (self.fitted.whole, self.fitted.nonlinear) if self.fitted else None

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        details = f"degree {self.trend.degree}, span {self.trend.span:g}, {edf_text(edf)}"
        return f"a local regression on {names(self.trend, label_of)} ({details})"

    @property
    def captions(self) -> list[str]:
        caption = f"For {self.label}, the hypothesis of p_nonlinear is a plane."
        return [caption] * (len(self.variables) > 1)

    @property
    def can_be_too_stiff(self) -> bool:
        return True

    def more_flexible(self, k: str) -> str:
        return f"Try span={self.trend.span / 2:.2g} in that term, and check again."


@value_record
class LocalPlan:
    label: str
    variables: tuple[Variable, ...]
    span: float
    degree: int
    least_size = 1

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            frame = in_memory(sample.kept, "local regression")
            x = np.array([variable.values(frame) for variable in self.variables])
            for variable, values in zip(self.variables, x, strict=True):
                self._require_variety(variable, values)
        centre, spread = x.mean(axis=1), np.ptp(x, axis=1)
        means = monomials((x.T - centre) / spread, self.degree)[:, 1:].mean(axis=0)
        part = LocalTrend(self.variables, centre, spread, means, self.span, self.degree)
        return [LocalTerm(self.label, part.description, (part,), np.zeros(part.size))]

    def _require_variety(self, variable: Variable, values: Floats) -> None:
        low, high = values.min(), values.max()
        if low == high:
            raise SplinefitError(f"{variable.label} is constant. Remove it from the formula.")
        if len(self.variables) == 1 and not ((low < values) & (values < high)).any():
            raise SplinefitError(
                f"{variable.label} has only two distinct values, so its curve is a line. Enter it "
                "as a linear term."
            )


def plan_local(call: Call, schema: Table, settings: SmoothSettings) -> LocalPlan:
    if "by" in dict(call.options):
        raise SplinefitError(
            "lo() has no by=. For a curve that varies with a group or a multiplier use s(x, by=g)."
        )
    options = constants(bind(Call(call.function, (), call.options), (), ("span", "degree")))
    span, degree = options.get("span", 0.5), options.get("degree", 1)
    if not (is_number(span) and span > 0):
        raise SplinefitError(f"span must be a positive number, such as 0.5, not {span!r}.")
    if not (is_number(degree) and degree in (1, 2)):
        raise SplinefitError(f"degree must be 1 or 2, not {degree!r}.")
    if any(isinstance(argument, Constant) for argument in call.arguments[1:]):
        raise SplinefitError("give span and degree by name, as in lo(x, span=0.5, degree=1).")
    variables = numeric_variables(call.arguments)
    if len(variables) > MAX_PREDICTORS:
        raise SplinefitError(
            f"a local regression takes at most {MAX_PREDICTORS} variables, not {len(variables)}. "
            "Share them among several lo() terms."
        )
    label = f"lo({', '.join(map(label_of, call.arguments))})"
    return LocalPlan(label, variables, float(span), int(degree))
