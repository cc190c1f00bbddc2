"""Random slopes that may not mean what was intended."""

from collections.abc import Sequence

import numpy as np

from splinefit.data.distribution import distribution_of
from splinefit.errors import note, warn
from splinefit.terms.grouped.random_effects import RandomPlan, RandomTerm
from splinefit.terms.parts import Joined, Linear, product_local
from splinefit.terms.sample import Sample
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_FAR = 3.0
"""Standard deviations. An even run of times from 0 or 1 has its mean no further from zero."""


def note_possible_ids(plan: RandomPlan, sample: Sample) -> None:
    """In mgcv a column of ids would be a factor. Here whole numbers beside a factor are a slope.

    They pass for a time if they follow the groups, and have no more values than those have. One
    who writes ``factor()`` around a group knows the rule.
    """
    groups = [variable for variable in plan.inputs if variable.role == "group"]
    if plan.is_group_guessed or any(group.label.startswith("factor(") for group in groups):
        return
    for variable in (variable for variable in plan.inputs if variable.role == "number"):
        values = sample.distribution(variable).values
        n_groups = max(len(sample.with_levels(group).levels or ()) for group in groups)
        if (values % 1 == 0).all() and (variable is plan.inputs[0] or len(values) > n_groups):
            note(
                f"{plan.label} is a slope in {variable.label} for each level of {groups[0].label}. "
                f"If {variable.label} holds ids, write factor({variable.label})."
            )


def warn_of_distant_origins(terms: Sequence[Term], sample: Sample) -> None:
    """An independent slope turns a group's line about zero, so far from there it shifts the line.

    It then takes some of the variance between the groups' levels, and seems significant.
    """
    random = [term for term in terms if isinstance(term, RandomTerm)]
    ids = {variable.label for term in random for variable in term.group_variables}
    for term in random:
        # A slope in another term's ids has its own warning, and centring is not its remedy.
        if term.width > 1 or not {variable.label for variable in term.multipliers} - ids:
            continue
        if not _has_fixed_levels(term, terms) and (mean := _distant_mean(term, sample)):
            slope = ":".join(variable.label for variable in term.multipliers)
            groups = ":".join(variable.label for variable in term.group_variables)
            warn(
                f"{term.source}: {slope} is far from zero (its mean is {mean:.4g}), so an "
                "independent random slope in it stands in for differences in level between the "
                f"groups. Its variance and p-value are then misleading. Centre {slope}, as with "
                f"center(), or use the correlated (1 + {slope} | {groups})."
            )


def _has_fixed_levels(slope: RandomTerm, terms: Sequence[Term]) -> bool:
    """With a free intercept for each group, the origin makes no difference."""
    groups = set(columns_of(slope.group_variables))
    return any(
        term.is_parametric
        and all(variable.role == "category" for variable in term.variables)
        and groups <= set(term.data_columns)
        for term in terms
    )


def _distant_mean(term: RandomTerm, sample: Sample) -> float | None:
    parts = [part for part in term.parts if isinstance(part, Linear | Joined)]
    rows = sample.encoded(term.multipliers)
    x = distribution_of(rows.map(lambda frame: product_local(parts, frame).values[0]))
    spread = np.sqrt(x.counts @ (x.values - x.mean) ** 2 / x.n_rows)
    is_far = not x.low <= 0 <= x.high and abs(x.mean) > _FAR * spread
    return x.mean if is_far else None
