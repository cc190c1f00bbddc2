"""``signal(first, last)``: a run of columns is one curve, with a smooth coefficient function.

The term is the sum over positions t of x(t) f(t) (Hastie, Tibshirani and Friedman 2009, 5.2.3).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.options import whole_number
from splinefit.bases.unpenalized.natural import natural_spline
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, about
from splinefit.formula import bind, label_of
from splinefit.formula.syntax import Call, Factor, Name
from splinefit.records import value_record
from splinefit.terms.constraints import diagonalise
from splinefit.terms.options import constants
from splinefit.terms.parts import Signal
from splinefit.terms.phrases import names, smooth_phrase
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import SmoothSettings, make_penalty
from splinefit.terms.term import Naming, Points, Term
from splinefit.terms.variables import Variable

_DEFAULT_DF = 12


class SignalTerm(Term):
    is_along_variables = False

    @property
    def is_parametric(self) -> bool:
        return self.transform is None

    def own_points(self) -> Points:
        """A curve that is 1 at one position and 0 elsewhere gives the coefficient there."""
        labels = tuple(variable.label for variable in self.variables)
        size = len(labels)
        shown: dict[str, Column] = {
            "position": Numbers(np.arange(1.0, size + 1)),
            "column": Labels(np.arange(size), labels, declared=True),
        }
        frame = {v.key: Numbers(row) for v, row in zip(self.variables, np.eye(size), strict=True)}
        axis_label = f"Position, from {labels[0]} to {labels[-1]}"
        return Points(Table(shown, size), Table(frame, size), axis_label)

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        if not self.is_parametric:
            return smooth_phrase(self, "smooth signal regression on", edf, label_of)
        details = f"{self.curves[0].basis.description} basis, {edf[0]:.0f} df"
        return f"a signal regression on {names(self.parts[0], label_of)} ({details})"


def spell_out_signal(factor: Factor, columns: Sequence[str]) -> Factor:
    """A signal's factor with every column of its run as an argument; any other as it is."""
    call = factor.expression
    if not (isinstance(call, Call) and call.function == "signal"):
        return factor
    with about(factor.label):
        arguments = bind(call, ("first", "last", "df"), ("k", "lam"))
        first, last = arguments.pop("first", None), arguments.pop("last", None)
        if not (isinstance(first, Name) and isinstance(last, Name)):
            raise SplinefitError("give the first and the last column of the curve, unquoted.")
        run = columns[columns.index(first.name) : columns.index(last.name) + 1]
        if len(run) < 3:
            raise SplinefitError(
                f"the data have {len(run)} columns from {first.name} to {last.name}, and a curve "
                "needs three. Put its columns side by side, in order, and name the earlier first."
            )
    spelt_out = replace(call, arguments=tuple(map(Name, run)), options=tuple(arguments.items()))
    return Factor(factor.label, spelt_out)


@value_record
class SignalPlan:
    label: str
    variables: tuple[Variable, ...]
    options: dict[str, Any]
    select: bool
    least_size = 1

    def learn(self, sample: Sample) -> list[Term]:
        positions = Distribution.of(np.arange(1.0, len(self.variables) + 1))
        with about(self.label):
            if "k" in self.options:
                part = Signal(self.variables, cubic_regression(positions, k=self.options["k"]))
                transform, roughness = diagonalise([part.basis.penalty_root])
                penalty = make_penalty(roughness, self.options, select=self.select)
                means: Floats = sample.means([part]) @ transform
                return [
                    SignalTerm(self.label, part.description, (part,), means, transform, penalty)
                ]
            most = len(self.variables)
            df = whole_number("df", self.options.get("df", min(_DEFAULT_DF, most)), 2, most)
            part = Signal(self.variables, natural_spline(positions, df=df, intercept=True))
            means, labels = sample.means([part]), (self.label,)
            return [SignalTerm(self.label, part.description, (part,), means, factor_labels=labels)]


def plan_signal(call: Call, schema: Table, settings: SmoothSettings) -> SignalPlan:
    options = constants(dict(call.options))
    if "df" in options and "k" in options:
        raise SplinefitError(
            "give df= for an unpenalized curve or k= for a penalized one, not both."
        )
    if "lam" in options and "k" not in options:
        raise SplinefitError("lam= needs a penalized curve. Give k= too.")
    ends = ", ".join(label_of(call.arguments[end]) for end in (0, -1))
    label = f"signal({ends})" if "k" in options else label_of(call)
    return SignalPlan(label, tuple(map(Variable, call.arguments)), options, settings.select)
