"""Passes over the model matrix, which is never whole in memory unless it is small."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, TypeVar

from splinefit.arrays import Floats
from splinefit.data.chunks import add, each, split
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.layout import Layout
from splinefit.designs.parts import Curve
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.rows import Rows

Result = TypeVar("Result")

_MOST_COSTLY_CELLS_KEPT = 50_000_000


class Batch(NamedTuple):
    frame: Table
    rows: Rows
    y: Floats
    weights: Floats
    offset: Floats


@dataclass(eq=False)
class _Chunk:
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

    def predictor(self, coefficients: Floats) -> Floats:
        layout, design = self.layout, self.layout.design
        if self.keep:
            batch = self.load()
            return batch.rows.times(layout.to_rows(coefficients)) + batch.offset
        own, eta = layout.unwhitened(coefficients), design.offset(self.frame)
        for block in design.blocks:
            eta = eta + block.effect(self.frame, own[design.slices[block.label]], large=True)
        return eta


class Passes:
    """`frames` hold the `n_rows` rows that have weight. `advance` is called after each pass."""

    def __init__(
        self, layout: Layout, frames: Source[Table], n_rows: int, advance: Callable[[], None]
    ) -> None:
        self.layout, self.frames, self.n_rows, self._advance = layout, frames, n_rows, advance
        cells = n_rows * layout.design.n_corner
        keep = not layout.large or (_is_costly(layout) and cells <= _MOST_COSTLY_CELLS_KEPT)
        self._chunks = frames.map(
            lambda frame: [_Chunk(part, layout, keep) for part in split(frame, layout.chunk_rows)]
        )

    def total(self, summarise: Callable[[Batch], Result]) -> Result:
        return self._total(lambda chunk: summarise(chunk.load()))

    def total_at(
        self, coefficients: Floats, summarise: Callable[[Table, Floats], Result]
    ) -> Result:
        """A pass that needs only each frame and its linear predictor, which is cheaper."""
        return self._total(lambda chunk: summarise(chunk.frame, chunk.predictor(coefficients)))

    def _total(self, summarise: Callable[[_Chunk], Result]) -> Result:
        result = self._chunks.reduce(lambda chunks: reduce(add, each(summarise, chunks)), add)
        self._advance()
        return result


def _is_costly(layout: Layout) -> bool:
    """A thin plate of several variables costs a kernel for every row and knot."""
    parts = (part for block in layout.design.blocks for part in block.parts)
    return any(isinstance(part, Curve) and len(part.variables) > 1 for part in parts)
