"""What each term of a formula asks for, before any rows are seen."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, listing
from splinefit.formula.random_terms import RANDOM_EFFECTS
from splinefit.formula.survival import is_strata
from splinefit.formula.syntax import Call, Factor, Formula, FormulaTerm
from splinefit.terms.backfitted.local import plan_local
from splinefit.terms.functional.signals import plan_signal
from splinefit.terms.functional.sum_calls import is_sum, plan_lags, plan_sum
from splinefit.terms.grouped.mixed import plan_mixed
from splinefit.terms.parametric import plan_parametric
from splinefit.terms.penalized.shared_ids import sharing_ids
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_calls import plan_smooth
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable


class Plan(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def least_size(self) -> int:
        """The coefficients that its options call for, so that too many are refused at once."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        """All that the term reads from a row."""

    def learn(self, sample: Sample) -> list[Term]:
        """Its terms: one, or one for each level of a ``by=`` variable."""


# Functions that make a whole term, and take no part in interactions.
WHOLE_TERMS: dict[str, Callable[[Call, Table, SmoothSettings], Plan]] = {
    "s": plan_smooth,
    "te": plan_smooth,
    "ti": plan_smooth,
    "t2": plan_smooth,
    "signal": plan_signal,
    "lags": plan_lags,
    "lo": plan_local,
    RANDOM_EFFECTS: plan_mixed,
}


def plan_terms(
    formula: Formula, schema: Table, settings: SmoothSettings
) -> list[tuple[FormulaTerm, Plan]]:
    """A plan for each term of a frozen formula. `schema` is the data without their rows."""
    # Strata have no columns, but an interaction is coded as beside their main effect.
    crossed = {f for term in formula.terms if not is_strata(term) for f in term.factors}
    terms = [term for term in formula.terms if crossed.intersection(term.factors)]
    whole = {term: _plan_whole(term, schema, settings) for term in terms}
    whole |= _told_apart({term: plan for term, plan in whole.items() if plan})
    whole |= sharing_ids({term: plan for term, plan in whole.items() if plan})
    others = [term for term, plan in whole.items() if plan is None]
    parametric = iter(plan_parametric(others, formula.intercept, schema))
    plans = [(term, plan or next(parametric)) for term, plan in whole.items()]
    return [(term, plan) for term, plan in plans if not is_strata(term)]


def _told_apart(plans: Mapping[FormulaTerm, Any]) -> dict[FormulaTerm, Plan]:
    """Terms of one variable, such as a trend and a season, keep their options in their labels."""
    alike = defaultdict(list)
    for term, plan in plans.items():
        alike[plan.label, *(variable.label for variable in plan.variables)].append(term)
    clashes = [terms for terms in alike.values() if len(terms) > 1]
    for terms in clashes:
        if len(set(map(_kind_of_curve, terms))) < len(terms):
            raise SplinefitError(
                f"{listing(term.label for term in terms)} are the same kind of term of the same "
                "variables. Keep one."
            )
    return {term: replace(plans[term], label=term.label) for terms in clashes for term in terms}


def _kind_of_curve(term: FormulaTerm) -> tuple[object, ...]:
    call = term.factors[0].expression
    assert isinstance(call, Call)
    return tuple(map(dict(call.options).get, ("bs", "period")))


def _plan_whole(term: FormulaTerm, schema: Table, settings: SmoothSettings) -> Plan | None:
    for factor in term.factors:
        call = factor.expression
        if isinstance(call, Call) and call.function in WHOLE_TERMS:
            if len(term.factors) > 1:
                raise _interaction_error(term, factor)
            with about(factor.label):
                planner = plan_sum if is_sum(call, schema) else WHOLE_TERMS[call.function]
                plan: Any = planner(call, schema, settings)
            if factor.is_difference:
                return replace(plan, by=replace(plan.by, skips_first=True))
            return plan
    return None


def _interaction_error(term: FormulaTerm, smooth: Factor) -> SplinefitError:
    other = next(factor.label for factor in term.factors if factor is not smooth)
    if isinstance(smooth.expression, Call) and smooth.expression.function == RANDOM_EFFECTS:
        return SplinefitError(
            f"{term.label}: {smooth.label} cannot be part of an interaction. Put {other} inside "
            "it: before the bar for a random slope, or after it, as in (1 | g:h), for finer groups."
        )
    is_local = isinstance(smooth.expression, Call) and smooth.expression.function == "lo"
    return SplinefitError(
        f"{term.label}: {smooth.label} cannot be part of an interaction. For a curve that varies "
        f"with a group or a multiplier use by=, as in g + s(x, by=g); for a surface with {other} "
        f"use {'lo(x, z)' if is_local else 'te(x, z) or ti(x, z)'}."
    )
