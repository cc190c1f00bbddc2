"""``signal(first, last)``: a run of columns is one curve, with a smooth coefficient function.

The term is the sum over positions t of x(t) f(t) (Hastie, Tibshirani and Friedman 2009, 5.2.3).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.natural import natural_spline
from splinefit.bases.options import whole_number
from splinefit.data.columns import Table
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, about
from splinefit.formula import bind, label_of
from splinefit.formula.syntax import Call, Factor, Name
from splinefit.terms.constraints import diagonalise
from splinefit.terms.options import constants
from splinefit.terms.parts import Signal
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import SmoothSettings, make_penalties
from splinefit.terms.term import Block
from splinefit.terms.variables import Variable

_DEFAULT_DF = 12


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


@dataclass(frozen=True)
class SignalPlan:
    label: str
    variables: tuple[Variable, ...]
    options: dict[str, Any]
    select: bool
    least_size = 1

    def learn(self, sample: Sample) -> list[Block]:
        positions = Distribution.of(np.arange(1.0, len(self.variables) + 1))
        with about(self.label):
            if "k" in self.options:
                part = Signal(self.variables, cubic_regression(positions, k=self.options["k"]))
                transform, roughness = diagonalise([part.basis.penalty_root])
                penalties = make_penalties(roughness, self.options, select=self.select)
                means: Floats = sample.means([part]) @ transform
                block = Block(self.label, "smooth", part.description, (part,), means)
                return [replace(block, transform=transform, penalties=penalties)]
            most = len(self.variables)
            df = whole_number("df", self.options.get("df", min(_DEFAULT_DF, most)), 2, most)
            part = Signal(self.variables, natural_spline(positions, df=df, intercept=True))
            means = sample.means([part])
            return [
                Block(self.label, "parametric", part.description, (part,), means, (self.label,))
            ]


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
