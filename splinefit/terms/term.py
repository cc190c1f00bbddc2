"""What every term of a model offers. Other layers ask this of a term, and never what kind it is."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar, Self, TypeAlias

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Labels, Table
from splinefit.records import record, value_record
from splinefit.terms.compiled.pieces import Pieces
from splinefit.terms.compiled.runs import Runs
from splinefit.terms.parts import (
    Cells,
    Curve,
    Indicators,
    Linear,
    Part,
    Signal,
    Spline,
    product_columns,
    product_combine,
    product_local,
    product_local_coefficients,
)
from splinefit.terms.penalties import Penalty
from splinefit.terms.variables import Variable, columns_of, distinct

INTERCEPT = "Intercept"

Naming: TypeAlias = Callable[[str], str]
"""Gives what readers are to call a column or an expression."""

_MOST_EVALUATED_DIRECTLY = 60
"""Columns of a spline, past which combining its few local functions by BLAS is quicker."""


@value_record
class DevianceTest:
    """How much worse a fit is without something. Over the scale, it is a chi-square on `df` df."""

    deviance: float
    df: float


@record
class Points:
    """Rows at which to evaluate a term: as they are `shown` to the user, and as its `frame`."""

    shown: Table
    frame: Table
    axis_label: str = ""
    """If it is not the name of the first column that is shown."""


@record
class Term(ABC):
    """Columns of the model matrix: the product of some `parts`, times a `transform`."""

    label: str
    description: str
    parts: tuple[Part, ...]
    means: Floats
    """Of the columns over the training rows. They are zero if ``pc=`` or ``id=`` sets its level."""
    transform: Floats | None = None
    """It centres a smooth, and makes its penalty diagonal."""
    penalty: Penalty | None = None
    by: Part | None = None
    """The last of the parts, if it is a multiplier or a level that ``by=`` added."""
    factor_labels: tuple[str, ...] = ()
    """One a part, for naming the columns of a parametric term."""
    source: str = ""
    """The label of the formula's term that made it, options included."""
    prefix: str = ""
    """What its label starts with, if it is not a term of the first linear predictor."""
    shared_id: str = ""
    """The terms of a linear predictor that have the same one share their smoothing parameters."""
    zero_at: str = ""
    """The point that ``pc=`` gave in place of centring, in words."""
    lams_per_sp: Floats | None = None
    """What an ``sp`` of 1 is for each smoothing parameter. It is found only if some sp is given."""

    is_random: ClassVar[bool] = False
    """Whether it holds the departures of groups, which are zero for the population."""
    has_basis: ClassVar[bool] = True
    """Whether it is all in its columns. If not, it has a nonparametric part to be backfitted."""
    has_shape: ClassVar[bool] = False
    """Whether it has `inequalities`, so that its fit is not linear in the response."""
    is_along_variables: ClassVar[bool] = True
    """Whether it makes sense to move one of its variables, and to hold the others."""

    @property
    def is_parametric(self) -> bool:
        """Whether its coefficients are fixed effects with no penalty, as in a linear model."""
        return False

    @property
    def is_smooth(self) -> bool:
        return not (self.is_parametric or self.is_random)

    @property
    def is_intercept(self) -> bool:
        return not self.parts

    @property
    def bare_label(self) -> str:
        """Without the `prefix`, and so the same in every linear predictor."""
        return self.label.removeprefix(self.prefix)

    @property
    def stem(self) -> str:
        """The label without the level of a ``by=`` factor."""
        level = self.by.suffixes[0] if isinstance(self.by, Indicators) else ""
        return self.label.removesuffix(level)

    def made_by(self, source: str, prefix: str) -> Self:
        return replace(self, label=prefix + self.label, source=source, prefix=prefix)

    # Its variables.

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return distinct(variable for part in self.parts for variable in part.variables)

    @property
    def own_parts(self) -> tuple[Part, ...]:
        """Without the one that ``by=`` gave."""
        return tuple(part for part in self.parts if part is not self.by)

    @property
    def own_variables(self) -> tuple[Variable, ...]:
        return distinct(variable for part in self.own_parts for variable in part.variables)

    @property
    def data_columns(self) -> tuple[str, ...]:
        return columns_of(self.variables)

    @property
    def curves(self) -> tuple[Curve | Signal, ...]:
        return tuple(part for part in self.parts if isinstance(part, Curve | Signal))

    @property
    def multipliers(self) -> tuple[Variable, ...]:
        """The numbers per unit of which it is shown, unless their values are given."""
        return self.by.variables if isinstance(self.by, Linear) else ()

    # Its groups, if it is random.

    @property
    def group_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.role == "group")

    @property
    def group_parts(self) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if part.variables[0].role == "group")

    @property
    def effect_parts(self) -> tuple[Part, ...]:
        """What multiplies a group's coefficients."""
        return tuple(part for part in self.parts if part not in self.group_parts)

    @property
    def n_groups(self) -> int:
        return math.prod(part.size for part in self.group_parts)

    @property
    def named_effects(self) -> dict[str, tuple[int, float]]:
        """Those of a group's coefficients that mean something alone: each one's place and unit."""
        return {}

    def group_points(self) -> Points:
        """A row for each group, in the order of their coefficients."""
        parts = self.group_parts
        codes = np.unravel_index(np.arange(self.n_groups), [p.size for p in parts], order="F")
        if isinstance(parts[0], Cells):
            codes = tuple(np.asarray(own, dtype=np.intp) for own in parts[0].codes)
        shown, frame = {}, {}
        for variable, own in zip(self.group_variables, codes, strict=True):
            name = variable.columns[0] if len(variable.columns) == 1 else variable.label
            shown[name] = frame[variable.key] = Labels(own, variable.levels or (), declared=True)
        return Points(Table(shown, self.n_groups), Table(frame, self.n_groups))

    def is_new(self, frame: Table) -> Booleans:
        """Whether each row's group is one that the fit did not see."""
        return product_local(self.group_parts, frame).values[0] == 0

    def new_group_root(self, frame: Table, parameters: Floats, coefficients: Floats) -> Floats:
        """A new group's effect in each row is ``z @ root`` at unit scale, for standard normal z.

        The `parameters` are its penalty's, and its `coefficients` are at unit scale too.
        """
        return np.empty((0, frame.n_rows))

    # Its columns.

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def column_names(self) -> list[str]:
        if not self.is_parametric:
            return [f"{self.label}[{i + 1}]" for i in range(self.size)]
        suffixes = itertools.product(*(part.suffixes for part in reversed(self.parts)))
        names = (":".join(map(str.__add__, self.factor_labels, own[::-1])) for own in suffixes)
        return [self.prefix + name if name else self.label for name in names]

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        """A row a column of the model matrix."""
        if large and self._is_evaluated_directly:
            return self._pieces.columns(self.variables[0].values(frame))
        if large and isinstance(self.by, Indicators):
            columns, rows = np.zeros((self.size, frame.n_rows)), self.by.rows(frame)
            columns[:, rows] = self._without_level.columns(frame.take(rows), large=True)
            return columns
        product = product_columns(self.parts, frame, large=large)
        return product if self.transform is None else self.transform.T @ product

    def write_columns(self, frame: Table, out: Floats, *, large: bool) -> None:
        """Put its `columns` in `out`, without a copy if that can be spared."""
        if large and self._is_evaluated_directly:
            self._pieces.evaluate(self.variables[0].values(frame), out)
        else:
            out[:] = self.columns(frame, large=large)

    def times(
        self, frame: Table, right: Floats, centre: Floats | None = None, *, large: bool = False
    ) -> Floats:
        """Its part of the model matrix, less any `centre`, times a vector or a matrix."""
        columns = self.columns(frame, large=large).T
        return (columns if centre is None else columns - centre) @ right

    def effect(self, coefficients: Floats) -> Callable[[Table], Floats]:
        """For a large job: ``coefficients @ columns(frame)``, without forming the columns."""
        parts = self.parts
        if not parts:
            return lambda frame: np.full(frame.n_rows, coefficients[0])
        if isinstance(self.by, Indicators):
            return partial(_in_level, self.by, self._without_level.effect(coefficients))
        own = coefficients if self.transform is None else self.transform @ coefficients
        if self._spline is not None:
            curve, variable = self._spline.pieces.times(own[:, None]), self.variables[0]
            return lambda frame: curve.columns(variable.values(frame))[0]
        local = product_local_coefficients(parts, own)
        return lambda frame: Runs.of([parts], frame).times(local)

    @cached_property
    def _without_level(self) -> "Term":
        return replace(self, parts=self.own_parts, by=None)

    @property
    def _spline(self) -> Spline | None:
        """The part, if the term is one curve of one variable."""
        is_one = len(self.parts) == 1
        return self.parts[0] if is_one and isinstance(self.parts[0], Spline) else None

    @property
    def _is_evaluated_directly(self) -> bool:
        return self._spline is not None and self.size <= _MOST_EVALUATED_DIRECTLY

    @cached_property
    def _pieces(self) -> Pieces:
        assert self._spline is not None
        transform = np.eye(self.size) if self.transform is None else self.transform
        return self._spline.pieces.times(transform)

    @property
    def n_local(self) -> int:
        return math.prod(part.n_local for part in self.parts)

    @property
    def width(self) -> int:
        """The most of its local functions that are not zero in one row."""
        return math.prod(part.width for part in self.parts)

    @property
    def combinations(self) -> Floats:
        """The columns as combinations of the products of the parts' local functions."""
        product = product_combine(self.parts, np.eye(self.n_local)).T
        return product if self.transform is None else product @ self.transform

    # Its penalty.

    @property
    def is_penalized(self) -> Booleans:
        """Whether the penalty holds each column back."""
        return self.penalty.is_penalized if self.penalty else np.zeros(self.size, dtype=bool)

    @property
    def smoothing_key(self) -> object:
        """The same for terms that share their smoothing parameters."""
        return (self.prefix, self.shared_id) if self.shared_id else self.label

    @property
    def given_df(self) -> float | None:
        return self.penalty.given_df if self.penalty else None

    @property
    def lam_roughness(self) -> Floats:
        """The diagonals of the matrices that its smoothing parameters multiply, a row each."""
        return self.penalty.components if self.penalty else np.empty((0, self.size))

    def inequalities(self, *, is_link_increasing: bool) -> Floats:
        """Rows whose products with its coefficients may not be negative."""
        return np.empty((0, self.size))

    def adapted_to(self, coefficients: Floats) -> Self | None:
        """With a penalty that suits this fit of it better, if it has such a rule."""
        return None

    # What it has beyond its columns, once it is fitted.

    @property
    def nonparametric_df(self) -> float:
        return 0.0

    def nonparametric_values(self, frame: Table) -> Floats | float:
        return 0.0

    def nonparametric_errors(self, frame: Table) -> Floats:
        """What it adds to the last columns of the root of its covariance, at unit scale."""
        return np.empty((frame.n_rows, 0))

    def nonparametric_leverage(self, frame: Table) -> Floats | float:
        """Per unit of weight, in training rows."""
        return 0.0

    @property
    def deviance_tests(self) -> tuple[DevianceTest, DevianceTest] | None:
        """That it is zero and that it is linear, if its coefficients cannot tell."""
        return None

    # How it is drawn and described.

    def own_points(self) -> Points | None:
        """Where to show it, if not on a grid over its variables."""
        return None

    @property
    def shown(self) -> "Term":
        """What is evaluated at `own_points`, with the same coefficients."""
        return self

    @abstractmethod
    def phrase(self, edf: list[float], label_of: Naming) -> str:
        """For a paper's methods. There is an `edf` for each level of any ``by=`` factor."""

    @property
    def captions(self) -> list[str]:
        """What a reader of its row in a summary should know."""
        if not isinstance(self.by, Linear):
            return []
        name = self.by.variables[0].label
        return [f"In {self.label}, {name} is a multiplier: the term is a slope for {name}."]

    @property
    def can_be_too_stiff(self) -> bool:
        """Whether it is a line, a curve or a surface, which a more flexible one could replace."""
        return False

    def more_flexible(self, k: str) -> str:
        """What to try if it is too stiff. `k` is a larger size that the data would bear."""
        return f"Try k={k} in that term, and check again."


def _in_level(level: Indicators, effect: Callable[[Table], Floats], frame: Table) -> Floats:
    values, rows = np.zeros(frame.n_rows), level.rows(frame)
    values[rows] = effect(frame.take(rows))
    return values
