"""``(1 + x | g)``: for each group, some coefficients with a covariance that is estimated whole."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, listing, note
from splinefit.formula.random_terms import RandomEffects
from splinefit.formula.syntax import Call
from splinefit.records import value_record
from splinefit.terms.grouped.random_effects import RandomTerm, group_indicators
from splinefit.terms.limits import MOST_EFFECTS_A_GROUP, MOST_RANDOM_EFFECTS, require_size
from splinefit.terms.parametric import ParametricPlan, intercept, plan_parametric
from splinefit.terms.parts import Cells, Joined, Part
from splinefit.terms.penalties import CovariancePenalty, DiagonalPenalty
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, distinct

_ALIASED = 1e-10  # the share of an effect's length that is left after those before it


def plan_mixed(call: Call, schema: Table, settings: SmoothSettings) -> "MixedPlan":
    asked = RandomEffects.of(call)
    effects = plan_parametric(asked.terms, asked.intercept, schema)
    groups = tuple(Variable(expression, "group") for expression in asked.groups)
    return MixedPlan(call.label, groups, asked.intercept, tuple(effects))


@value_record
class MixedPlan:
    label: str
    groups: tuple[Variable, ...]
    intercept: bool
    effects: tuple[ParametricPlan, ...]
    least_size = 0

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.groups, *(v for effect in self.effects for v in effect.variables))

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            groups = group_part(self.groups, sample)
            if not self.effects:
                return [self._independent((groups,), "random intercept", sample)]
            effects = self._effects(sample)
            size = groups.size * effects.size
            require_size(size, "Use fewer groups or effects.", most=MOST_RANDOM_EFFECTS)
            if effects.size == 1:
                return [self._independent((groups, effects), "random slope", sample)]
            parts, penalty = (groups, effects), CovariancePenalty(effects.size, groups.size)
            term = RandomTerm(self.label, "correlated effects", parts, sample.means(parts))
            return [replace(term, penalty=penalty, whitening=_whitening(effects, sample))]

    def _independent(self, parts: tuple[Part, ...], description: str, sample: Sample) -> Term:
        penalty = DiagonalPenalty.estimated(np.ones((1, parts[0].size)))
        return RandomTerm(self.label, description, parts, sample.means(parts), penalty=penalty)

    def _effects(self, sample: Sample) -> Joined:
        terms = [intercept()] * self.intercept
        terms += [term for plan in self.effects for term in plan.learn(sample)]
        names = tuple(name for term in terms for name in term.column_names)
        if len(names) > MOST_EFFECTS_A_GROUP:
            raise SplinefitError(
                f"each group would have {len(names):,} correlated effects, and the limit is "
                f"{MOST_EFFECTS_A_GROUP}. For a factor f, (1 | g) + (1 | g:f) needs only two."
            )
        variables = distinct(variable for term in terms for variable in term.variables)
        return Joined(variables, tuple(term.parts for term in terms), names)


def group_part(groups: tuple[Variable, ...], sample: Sample) -> Part:
    """Of several factors, only the combinations that occur have a coefficient."""
    factors = [group_indicators(variable, sample) for variable in groups]
    if len(factors) == 1:
        return factors[0]
    if math.prod(factor.size + 1 for factor in factors) >= 2**63:
        raise SplinefitError("there are too many combinations. Make the groups one column.")
    variables = tuple(factor.variables[0] for factor in factors)
    none = Cells(variables, np.empty(0, dtype=np.intp))

    def occurring(frame: Table) -> Integers:
        return np.unique(none.numbers(frame))

    return Cells(variables, sample.encoded(variables).reduce(occurring, np.union1d))


def _whitening(effects: Joined, sample: Sample) -> Floats:
    """It makes the effects orthonormal over the rows, whatever a slope's origin and unit."""
    R = sample.triangle(effects.columns, effects.variables, effects.size)
    is_aliased = np.abs(R.diagonal()) <= _ALIASED * np.linalg.norm(R, axis=0)
    if is_aliased.any():
        raise SplinefitError(
            f"{listing(np.array(effects.names, dtype=object)[is_aliased])} is constant, or repeats "
            "the effects before it. Remove it."
        )
    R = R * np.sign(R.diagonal())[:, None]
    return linalg.solve_triangular(R, np.eye(len(R)))


def tell_repeated_intercepts(terms: Sequence[RandomTerm]) -> None:
    """Correlated effects may span an intercept without naming one, as a factor's levels do."""
    for lone, whole in itertools.permutations(terms, 2):
        groups = [(t.prefix, {v.label for v in t.group_variables}) for t in (lone, whole)]
        if lone.effect_parts or whole.whitening is None or groups[0] != groups[1]:
            continue
        along_ones = whole.means.reshape(whole.width, -1).sum(axis=1) @ whole.whitening
        if math.isclose(along_ones @ along_ones, 1):
            note(
                f"{lone.label} repeats part of {whole.label}, so only the sum of their variances "
                "is determined. Keep the second alone. As in lme4, || leaves the levels of a "
                "factor f correlated: (1 | g) + (1 | g:f) makes them independent."
            )
