"""Passes over the model matrix, which is never whole in memory unless it is small."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import add, chunk_rows, each, split
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.layout import Layout
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.rows import Rows
from splinefit.records import record
from splinefit.terms.parts import Curve

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_COSTLY_CELLS_KEPT = 50_000_000


class Batch(NamedTuple):
    frame: Table
    rows: Rows
    y: Floats
    weights: Floats
    offset: Floats


@dataclass(eq=False)
class Chunk:
    frame: Table
    layout: Layout
    keep: bool
    _kept: Batch | None = field(default=None, init=False)

    def load(self) -> Batch:
        frame = self.frame
        batch = self._kept or Batch(
            frame,
            self.layout.rows(frame),
            y_of(frame),
            weights_of(frame),
            self.layout.design.offset(frame),
        )
        if self.keep:
            self._kept = batch
        return batch


@dataclass(eq=False)
class _Changed:
    chunk: "Chunk | _Changed"
    change: Callable[[Batch], Batch]
    keep: bool
    _kept: Batch | None = field(default=None, init=False)

    def load(self) -> Batch:
        batch = self._kept or self.change(self.chunk.load())
        if self.keep:
            self._kept = batch
        return batch


@record
class Predicted:
    """Frames beside their linear predictors, for passes that need no model matrix."""

    chunks: Source[list[tuple[Table, Floats]]]

    @classmethod
    def constant(cls, frames: Source[Table], eta: Floats) -> "Predicted":
        """The same linear predictors in every row."""

        def chunks(frame: Table) -> list[tuple[Table, Floats]]:
            parts = split(frame, chunk_rows(1))
            return [(own, np.broadcast_to(eta[:, None], (len(eta), own.n_rows))) for own in parts]

        return cls(frames.map(chunks))

    def total(self, summarise: Callable[[Table, Floats], Result]) -> Result:
        return total_over(self.chunks, lambda chunk: summarise(*chunk))


class Passes:
    """`frames` hold the `n_rows` rows that have weight. `advance` is called after each pass."""

    def __init__(
        self, layout: Layout, frames: Source[Table], n_rows: int, advance: Callable[[], None]
    ) -> None:
        self.layout, self.frames, self.n_rows, self.advance = layout, frames, n_rows, advance
        cells = n_rows * layout.design.n_dense
        keep = not layout.large or (_is_costly(layout) and cells <= _MOST_COSTLY_CELLS_KEPT)
        self.keeps = keep
        self._chunks = frames.map(
            lambda frame: [Chunk(part, layout, keep) for part in split(frame, layout.chunk_rows)]
        )
        self._batches: Source[list[Any]] = self._chunks

    def through(self, change: Callable[[Batch], Batch]) -> "Passes":
        """With every batch changed. What is `predicted` is still for the rows as they were."""
        changed, keep = copy.copy(self), self.keeps
        changed._batches = self._batches.map(lambda own: [_Changed(c, change, keep) for c in own])
        return changed

    def total(self, summarise: Callable[[Batch], Result]) -> Result:
        result = total_over(self._batches, lambda chunk: summarise(chunk.load()))
        self.advance()
        return result

    def predicted(self, coefficients: Floats) -> Predicted:
        predict = (_from_rows if self.keeps else _from_effects)(self.layout, coefficients)
        return Predicted(
            self._chunks.map(
                lambda chunks: list(each(lambda one: (one.frame, predict(one)), chunks))
            )
        )


def total_over(chunks: Source[list[Item]], summarise: Callable[[Item], Result]) -> Result:
    return chunks.reduce(lambda own: reduce(add, each(summarise, own)), add)


def _from_rows(layout: Layout, coefficients: Floats) -> Callable[[Chunk], Floats]:
    local = layout.to_rows(coefficients)
    return lambda chunk: chunk.load().rows.times(local) + chunk.load().offset


def _from_effects(layout: Layout, coefficients: Floats) -> Callable[[Chunk], Floats]:
    design, own = layout.design, layout.whitening @ coefficients
    effects = [
        (k, term.effect(own[design.slices[term.label]]))
        for k, predictor in enumerate(design.predictors)
        for term in predictor.all_terms
    ]

    def predict(chunk: Chunk) -> Floats:
        eta = design.offset(chunk.frame)
        for k, effect in effects:
            eta[k] += effect(chunk.frame)
        return eta

    return predict


def _is_costly(layout: Layout) -> bool:
    """A thin plate of several variables costs a kernel for every row and knot."""
    parts = (part for term in layout.design.all_terms for part in term.parts)
    return any(isinstance(part, Curve) and len(part.variables) > 1 for part in parts)
