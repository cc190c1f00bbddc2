"""A term's columns of the model matrix."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.terms.compiled.pieces import Pieces
from splinefit.terms.compiled.runs import Runs
from splinefit.terms.parts import (
    Curve,
    Part,
    Signal,
    Spline,
    product_columns,
    product_combine,
    product_local_coefficients,
)
from splinefit.terms.variables import Variable, columns_of, distinct

INTERCEPT = "Intercept"

_MOST_EVALUATED_DIRECTLY = 60
"""Columns of a spline, past which combining its few local functions by BLAS is quicker."""


@dataclass(frozen=True, eq=False)
class Penalty:
    """``lam * sum(roughness * coefficients**2)``, where `lam` is given, set by `df`, or estimated.

    Every block is parameterised so that all its penalties are diagonal at once.
    """

    roughness: Floats
    lam: float | None = None
    df: float | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """The product of a term's `parts`, times a `transform` that centres it and diagonalises it."""

    label: str
    kind: Literal["parametric", "smooth", "random"]
    description: str
    parts: tuple[Part, ...]
    means: Floats
    """Of the columns over the training rows."""
    factor_labels: tuple[str, ...] = ()
    """One a part, for naming the columns of a parametric term."""
    transform: Floats | None = None
    penalties: tuple[Penalty, ...] = ()
    by: Part | None = None
    """The last of the parts, if it is a multiplier or a level that ``by=`` added."""
    term: str = ""
    """The label of the formula's term that made it, options included."""

    def made_by(self, term: str) -> "Block":
        return replace(self, term=term)

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return distinct(variable for part in self.parts for variable in part.variables)

    @property
    def data_columns(self) -> tuple[str, ...]:
        return columns_of(self.variables)

    @property
    def curves(self) -> tuple[Curve | Signal, ...]:
        return tuple(part for part in self.parts if isinstance(part, Curve | Signal))

    @property
    def column_names(self) -> list[str]:
        if self.kind == "smooth":
            return [f"{self.label}[{i + 1}]" for i in range(self.size)]
        suffixes = itertools.product(*(part.suffixes for part in reversed(self.parts)))
        if self.kind == "random":
            own = slice(self.by is not None, None)
            return [self.label + "".join(reversed(chosen[own])) for chosen in suffixes]
        return [
            ":".join(map(str.__add__, self.factor_labels, reversed(chosen))) or self.label
            for chosen in suffixes
        ]

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        """A row a column of the model matrix."""
        if large and self._spline is not None and self.size <= _MOST_EVALUATED_DIRECTLY:
            return self._pieces.columns(self.variables[0].values(frame))
        product = product_columns(self.parts, frame, large=large)
        return product if self.transform is None else self.transform.T @ product

    def effect(self, coefficients: Floats) -> Callable[[Table], Floats]:
        """For a large job: ``coefficients @ columns(frame)``, without forming the columns."""
        parts = self.parts
        if not parts:
            return lambda frame: np.full(frame.n_rows, coefficients[0])
        own = coefficients if self.transform is None else self.transform @ coefficients
        if self._spline is not None:
            curve, variable = self._spline.pieces.times(own[:, None]), self.variables[0]
            return lambda frame: curve.columns(variable.values(frame))[0]
        local = product_local_coefficients(parts, own)
        return lambda frame: Runs.of([parts], frame).times(local)

    @property
    def _spline(self) -> Spline | None:
        """The part, if the block is one curve of one variable."""
        is_one = len(self.parts) == 1
        return self.parts[0] if is_one and isinstance(self.parts[0], Spline) else None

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
        return math.prod(part.width for part in self.parts)

    @property
    def combinations(self) -> Floats:
        """The columns as combinations of the products of the parts' local functions."""
        product = product_combine(self.parts, np.eye(self.n_local)).T
        return product if self.transform is None else product @ self.transform

    @property
    def is_penalized(self) -> Booleans:
        """Whether some penalty holds each column back."""
        held = np.zeros(self.size, dtype=bool)
        for penalty in self.penalties:
            held |= (penalty.roughness > 0) & (penalty.lam != 0)
        return held
