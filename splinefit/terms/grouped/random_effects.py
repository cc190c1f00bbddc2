"""Random effects: coefficients for each level of a factor, with a normal prior as their penalty.

``s(g, bs="re")`` is planned here, and lme4's ``(1 + x | g)`` in `mixed`.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, about, counted, note, warn
from splinefit.records import record, value_record
from splinefit.terms.limits import MOST_RANDOM_EFFECTS, require_size
from splinefit.terms.options import is_category, learn_levels
from splinefit.terms.parts import Cells, Indicators, Joined, Linear, Part, product_local
from splinefit.terms.penalized.given_sp import lams_per_sp, with_sp
from splinefit.terms.penalties import MatrixPenalty
from splinefit.terms.phrases import by_clause, joined
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import By, make_penalty
from splinefit.terms.smooths import SmoothPlan
from splinefit.terms.term import INTERCEPT, Naming, Points, Term
from splinefit.terms.variables import Variable


@record
class RandomTerm(Term):
    """Each group has `width` coefficients: first one of every group, then the next."""

    whitening: Floats | None = None
    """If there are several. The penalty is on the coefficients of ``effects @ whitening``."""

    is_random = True

    @property
    def effect_names(self) -> tuple[str, ...]:
        """Of a group's coefficients, if a formula gave them."""
        return self.parts[-1].names if isinstance(self.parts[-1], Joined) else ()

    @property
    def named_effects(self) -> dict[str, tuple[int, float]]:
        slopes = ":".join(variable.label for variable in self.multipliers)
        return {name: (j, 1.0) for j, name in enumerate(self.effect_names or [slopes or INTERCEPT])}

    @property
    def multipliers(self) -> tuple[Variable, ...]:
        slopes = (part for part in self.parts if isinstance(part, Linear | Joined))
        return tuple(variable for part in slopes for variable in part.variables)

    @property
    def column_names(self) -> list[str]:
        parts = [part for part in self.own_parts if not isinstance(part, Joined)]
        suffixes = itertools.product(*(part.suffixes for part in reversed(parts)))
        names = [self.label + "".join(reversed(chosen)) for chosen in suffixes]
        if self.width == 1 or not self.effect_names:
            return names
        return [f"{name}:{effect}" for effect in self.effect_names for name in names]

    def memberships(self, frame: Table, *, large: bool = False) -> tuple[Integers, Floats]:
        """Each row's group, and the multipliers of that group's coefficients, a row each."""
        positions, values = product_local(self.parts, frame, large=large)
        return positions[0].astype(np.intp), values

    def sparse_rows(self, groups: Integers, values: Floats) -> sparse.csr_array:
        """The model matrix of some `memberships`."""
        columns = groups[:, None] + self.n_groups * np.arange(self.width)
        starts = self.width * np.arange(len(groups) + 1)
        return sparse.csr_array(
            (values.T.ravel(), columns.ravel(), starts), (len(groups), self.size)
        )

    def times(
        self, frame: Table, right: Floats, centre: Floats | None = None, *, large: bool = False
    ) -> Floats:
        groups, effects = self.memberships(frame)
        if right.ndim == 1:
            product = (effects * right.reshape(self.width, -1)[:, groups]).sum(axis=0)
        else:
            product = self.sparse_rows(groups, effects) @ right
        return product if centre is None else product - centre @ right

    def own_points(self) -> Points | None:
        """Of nested groups, only those that there are."""
        if not isinstance(self.parts[0], Cells) or self.effect_parts:
            return None
        return self.group_points()

    def covariance(self, parameters: Floats) -> Floats:
        """Of one group's coefficients at unit scale, from the parameters of the penalty."""
        if self.whitening is None:
            return np.diag(1 / (parameters @ self.lam_roughness[:, :: self.n_groups]))
        assert isinstance(self.penalty, MatrixPenalty)
        precision = self.penalty.matrix(parameters).value
        return self.whitening @ np.linalg.solve(precision, self.whitening.T)

    @property
    def spread_labels(self) -> tuple[list[str], list[str]]:
        """Of the standard deviations and the correlations that `spread` gives."""
        if self.width == 1:
            return [self.label], []
        names, group = self.effect_names, ":".join(v.label for v in self.group_variables)
        return (
            [f"{self.prefix}sd({name} | {group})" for name in names],
            [f"{self.prefix}cor({a}, {b} | {group})" for a, b in itertools.combinations(names, 2)],
        )

    @property
    def spread_caption(self) -> str:
        """What a reader of those should know."""
        return ""

    def spread(self, parameters: Floats) -> tuple[Floats, Floats]:
        """How much the groups differ: standard deviations at unit scale, and correlations."""
        covariance = self.covariance(parameters)
        sd = np.sqrt(covariance.diagonal())
        return sd, (covariance / np.outer(sd, sd))[np.triu_indices(len(sd), 1)]

    def signal_to_noise(self, parameters: Floats, information: Floats) -> Floats:
        """For each standard deviation, the prior variance over that of one group's own estimate.

        `information` is that of an average group about each of its whitened coefficients.
        """
        if self.whitening is not None:
            information = information @ np.linalg.inv(self.whitening) ** 2
        return self.covariance(parameters).diagonal() * information

    def least_signal_to_noise(self, parameters: Floats, information: Floats) -> float:
        """Of any combination of correlated effects."""
        if not isinstance(self.penalty, MatrixPenalty):
            return float(self.signal_to_noise(parameters, information).min())
        precision = self.penalty.matrix(parameters).value
        return float(information.mean() / np.linalg.eigvalsh(precision)[-1])

    def new_group_root(self, frame: Table, parameters: Floats, coefficients: Floats) -> Floats:
        variances, axes = np.linalg.eigh(self.covariance(parameters))
        root = (axes * np.sqrt(np.maximum(variances, 0))).T
        if not self.effect_parts:
            return root * np.ones(frame.n_rows)
        return root @ product_local(self.effect_parts, frame).values

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        groups = joined([label_of(variable.label) for variable in self.group_variables])
        size = counted(self.n_groups, "level")
        if self.width > 1:
            effects = [
                "the intercept" if e == INTERCEPT else label_of(e) for e in self.effect_names
            ]
            return f"correlated random effects of {joined(effects)} for {groups} ({size})"
        slopes = "".join(
            f" in {label_of(v.label)}" for v in self.multipliers if v in self.own_variables
        )
        kind = "slope" if slopes else "intercept"
        return f"a random {kind}{slopes} for {groups}{by_clause(self, label_of)} ({size})"


@value_record
class RandomPlan:
    label: str
    inputs: tuple[Variable, ...]
    by: By | None
    options: dict[str, Any]
    is_group_guessed: bool
    """Whether the inputs are several numbers, so that only their order tells which holds ids."""
    has_sp: bool = False
    least_size = 0

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.inputs, self.by.variable) if self.by else self.inputs

    def learn(self, sample: Sample) -> list[Term]:
        with about(self.label):
            parts = tuple(_part(variable, sample) for variable in self.inputs)
            size = math.prod(part.size for part in parts)
            require_size(size, "Group by one column.", most=MOST_RANDOM_EFFECTS)
            penalty = make_penalty(np.ones((1, size)), self.options, select=False)
            has_slope = any(isinstance(part, Linear) for part in parts)
            description = "random slope" if has_slope else "random intercept"
            means = sample.means(parts)
            term = RandomTerm(self.label, description, parts, means, penalty=penalty)
            term = replace(term, shared_id=str(self.options.get("id", "")))
            if self.has_sp:
                term = with_sp(term, self.options, lams_per_sp(parts, sample)[:1])
            return self.by.apply(term, sample) if self.by else [term]


def plan_random(plan: SmoothPlan, schema: Table) -> RandomPlan:
    """The categories are the groups. If there is none, the first variable holds numeric ids."""
    options, variables = plan.options, plan.inputs
    idle = ("bs", "k", "m")
    if extra := [own for own in options if own not in (*idle, "lam", "sp", "id")]:
        raise SplinefitError(f"a random effect takes lam=, sp=, id= and by=, but not {extra[0]}=.")
    for name in (name for name in ("lam", "sp") if options.get(name) in (0, (0,))):
        raise SplinefitError(f"with {name}=0 the effects are not random. Use C(...) instead.")
    is_group = [is_category(variable.expression, schema) for variable in variables]
    if plan.function != "s":  # each margin is a factor
        is_group = [True] * len(variables)
    is_guessed = len(variables) > 1 and not any(is_group)
    is_group[0] = is_group[0] or not any(is_group)
    inputs = tuple(
        Variable(variable.expression, "group" if group else "number")
        for variable, group in zip(variables, is_group, strict=True)
    )
    return RandomPlan(plan.label, inputs, plan.by, options, is_guessed, plan.has_sp)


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
    return group_indicators(variable, sample)


def group_indicators(variable: Variable, sample: Sample) -> Indicators:
    group = learn_levels(variable, sample, plain_text=False)
    levels = group.levels or ()
    fractions = [level for level in levels if isinstance(level, float)]
    if fractions and not group.label.startswith("factor("):
        raise SplinefitError(
            f"{group.label} holds values such as {fractions[0]:.6g}, which do not look like "
            f"groups. Put factor() around the column that holds them: factor({group.label}), if "
            "it is this one."
        )
    return Indicators((group,), np.arange(len(levels)))
