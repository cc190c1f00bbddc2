"""Random intercepts and slopes, ``s(g, bs="re")``: a coefficient a level, with a ridge penalty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, note, warn
from splinefit.terms.limits import MOST_RANDOM_EFFECTS, require_size
from splinefit.terms.options import is_category, learn_levels
from splinefit.terms.parts import Indicators, Linear, Part
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import By, make_penalties
from splinefit.terms.term import Block
from splinefit.terms.variables import Variable


@dataclass(frozen=True)
class RandomPlan:
    label: str
    inputs: tuple[Variable, ...]
    by: By | None
    options: dict[str, Any]
    is_group_guessed: bool
    """Whether the inputs are several numbers, so that only their order tells which holds ids."""
    least_size = 0

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.inputs, self.by.variable) if self.by else self.inputs

    def learn(self, sample: Sample) -> list[Block]:
        with about(self.label):
            parts = tuple(_part(variable, sample) for variable in self.inputs)
            size = math.prod(part.size for part in parts)
            require_size(size, "Group by one column.", most=MOST_RANDOM_EFFECTS)
            penalties = make_penalties(np.ones((1, size)), self.options, select=False)
            has_slope = any(isinstance(part, Linear) for part in parts)
            description = "random slope" if has_slope else "random intercept"
            means = sample.means(parts)
            block = Block(self.label, "random", description, parts, means, penalties=penalties)
            return self.by.apply(block, sample) if self.by else [block]


def plan_random(
    label: str,
    variables: tuple[Variable, ...],
    by: By | None,
    options: dict[str, Any],
    schema: Table,
) -> RandomPlan:
    """The categories are the groups. If there is none, the first variable holds numeric ids."""
    if extra := [name for name in options if name not in ("bs", "lam")]:
        raise SplinefitError(f"a random effect takes lam= and by=, but not {extra[0]}=.")
    if options.get("lam") == 0:
        raise SplinefitError("with lam=0 the effects are not random. Use C(...) instead.")
    is_group = [is_category(variable.expression, schema) for variable in variables]
    is_guessed = len(variables) > 1 and not any(is_group)
    is_group[0] = is_group[0] or not any(is_group)
    inputs = tuple(
        Variable(variable.expression, "group" if group else "number")
        for variable, group in zip(variables, is_group, strict=True)
    )
    return RandomPlan(label, inputs, by, options, is_guessed)


def tell_guessed_groups(plans: Sequence[RandomPlan]) -> None:
    """In mgcv the ids are factors, so their place in the term does not matter. Here it does."""
    groups = {v.label for plan in plans for v in plan.inputs if v.role == "group"}
    for plan in (plan for plan in plans if plan.is_group_guessed):
        group, *slopes = (variable.label for variable in plan.inputs)
        for slope in slopes:
            tell = warn if slope in groups else note
            tell(
                f"{plan.label} is a slope in {slope} for each level of {group}. Put factor() "
                "around the columns that hold ids, to confirm or to change that."
            )


def _part(variable: Variable, sample: Sample) -> Part:
    if variable.role == "number":
        return Linear((variable,))
    group = learn_levels(variable, sample, plain_text=False)
    levels = group.levels or ()
    fractions = [level for level in levels if isinstance(level, float)]
    if fractions and not group.label.startswith("factor("):
        raise SplinefitError(
            f"{group.label} holds values such as {fractions[0]:.6g}, which do not look like "
            f"groups. Put the grouping column first, or write factor({group.label})."
        )
    return Indicators((group,), np.arange(len(levels)))
