"""The options that all penalized terms share: ``by=``, ``lam=`` and ``fx=``."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import flag, is_number
from splinefit.data.columns import Table
from splinefit.data.levels import level_text
from splinefit.errors import SplinefitError, note
from splinefit.formula.syntax import Constant, Expression, as_tuple
from splinefit.records import value_record
from splinefit.terms.constraints import is_rough
from splinefit.terms.limits import MOST_COEFFICIENTS, MOST_LEVELS_OF_BY, require_size
from splinefit.terms.options import is_category, is_plain_text, learn_levels, numeric_variable
from splinefit.terms.parts import Indicators, Linear, Part
from splinefit.terms.penalties import DensePenalty, DiagonalPenalty
from splinefit.terms.phrases import DIFFERENCE
from splinefit.terms.sample import Sample
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable


@value_record
class SmoothSettings:
    """What the call to fit, not the formula, says of the smooths."""

    select: bool = False
    knots: Mapping[str, Any] = field(default_factory=dict)
    sp: tuple[float, ...] | Mapping[str, tuple[float, ...]] = ()
    """In mgcv's order, until a fit has told which belong to each term."""


def per_margin(option: str, value: Any, count: int, things: str = "margins") -> tuple[Any, ...]:
    """One value for all the margins, or one for each."""
    values = as_tuple(value)
    if len(values) not in (1, count):
        wanted = "one value" if count == 1 else f"one value, or one for each of {count} {things}"
        raise SplinefitError(f"{option} needs {wanted}, not {len(values)}.")
    return values * (count // len(values))


def make_penalty(
    roughness: Floats, options: Mapping[str, Any], *, select: bool
) -> DiagonalPenalty | DensePenalty | None:
    """A smoothing parameter for each of `roughness`, and with `select` one for what they leave.

    Each is a diagonal, or else a whole matrix.
    """
    lams = per_margin("lam", options.get("lam"), len(roughness))
    fixed = [flag("fx", fx) for fx in per_margin("fx", options.get("fx", False), len(roughness))]
    for lam, fx in zip(lams, fixed, strict=True):
        if lam is not None and not (is_number(lam) and lam >= 0):
            raise SplinefitError(
                f"lam must be zero or more, not {lam!r}. Leave it out to estimate it."
            )
        if lam is not None and fx:
            raise SplinefitError("fx=True means no penalty, so it cannot go with lam=. Give one.")
    kept = roughness.reshape(len(roughness), -1).any(axis=1) & ~np.array(fixed)
    rows, given = roughness[kept], np.array(lams, dtype=float)[kept]
    is_dense, free = roughness.ndim == 3, ~is_rough(roughness)
    if select and free.any() and np.isnan(given).any():  # Marra and Wood (2011)
        ridge = np.diag(free) if is_dense else free
        rows, given = np.concatenate([rows, [ridge]]), np.append(given, np.nan)
    if not kept.any():
        return None
    return DensePenalty(rows, given) if is_dense else DiagonalPenalty(rows, given)


@value_record
class By:
    """A category, which gives each level its own copy of a term, or a number that multiplies it."""

    variable: Variable
    plain_text: bool
    skips_first: bool = False
    """Whether the copies are differences from the first level, which then has none."""

    @classmethod
    def read(cls, expression: Expression | None, schema: Table) -> "By | None":
        if expression is None or expression == Constant(None):
            return None
        if isinstance(expression, Constant):
            raise SplinefitError(
                f"by= needs a column of the data, unquoted, not {expression.value!r}."
            )
        if is_category(expression, schema):
            return cls(Variable(expression, "category"), is_plain_text(expression, schema))
        return cls(numeric_variable(expression), plain_text=False)

    @property
    def multiplies(self) -> bool:
        return self.variable.role == "number"

    def with_levels(
        self, sample: Sample, size: int, *, at_least: bool = False, most: int = MOST_COEFFICIENTS
    ) -> Variable:
        """The category, if there is room for `size` coefficients for each of its levels."""
        remedy = f"Use a smaller k, or fewer levels of {self.variable.label}."
        return learn_levels(
            self.variable,
            sample,
            plain_text=self.plain_text,
            check_count=lambda n_levels: require_size(
                n_levels * size, remedy, most=most, at_least=at_least
            ),
        )

    def apply(self, term: Term, sample: Sample) -> list[Term]:
        if self.multiplies:
            self._note_if_coded(sample)
            by = Linear((self.variable,))
            return [_times(term, by, self.variable.label, sample.means((*term.parts, by)))]
        most = max(MOST_COEFFICIENTS, MOST_LEVELS_OF_BY * term.size * term.is_random)
        variable = self.with_levels(sample, term.size, most=most)
        levels = variable.levels or ()
        if self.skips_first:
            term = replace(term, description=term.description + DIFFERENCE)
            note(
                f"each curve by {variable.label} is a level's difference from "
                f"{level_text(levels[0])!r}, whose own curve is the smooth without by=, or along a "
                "Cox model's time the baseline hazard."
            )
        every = Indicators((variable,), np.arange(len(levels)))
        means = sample.means((*term.parts, every)).reshape(len(levels), -1)
        return [
            _times(
                term,
                Indicators((variable,), np.array([code])),
                f"{variable.label}[{level_text(level)}]",
                means[code],
            )
            for code, level in enumerate(levels)
            if code or not self.skips_first
        ]

    def _note_if_coded(self, sample: Sample) -> None:
        values, name = sample.distribution(self.variable).values, self.variable.label
        if 2 <= len(values) <= 5 and (values == np.round(values)).all():
            note(
                f"{name} is numeric, so it is a multiplier of one curve. "
                f"For a curve for each of its {len(values)} values, use by=factor({name})."
            )


def _times(term: Term, by: Part, suffix: str, means: Floats) -> Term:
    return replace(
        term,
        label=f"{term.label}:{suffix}",
        description=term.description + (", multiplier" if isinstance(by, Linear) else ""),
        parts=(*term.parts, by),
        means=means if term.transform is None else means @ term.transform,
        by=by,
    )
