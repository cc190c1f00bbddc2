"""A formula's right-hand side with all its state learned: the model matrix of any rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import Kind, conform
from splinefit.data.columns import Table
from splinefit.data.frames import read_table
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.terms.term import INTERCEPT, Block
from splinefit.terms.variables import Variable, distinct

ELIMINATED_FROM = 100
"""A random effect with this many coefficients is worth treating as a diagonal block."""


@dataclass(frozen=True, eq=False)
class Design:
    """The parametric blocks in R's order, then the smooths, and last any eliminated block."""

    blocks: tuple[Block, ...]
    offsets: tuple[Variable, ...]
    kinds: Mapping[str, Kind]
    """How each column of the data looked in training."""
    ranges: Mapping[str, tuple[float, float]]
    """The least and greatest training value of each numeric column that some curve bends."""

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = np.cumsum([block.size for block in self.blocks]).tolist()
        return {
            block.label: slice(end - block.size, end)
            for block, end in zip(self.blocks, ends, strict=True)
        }

    @cached_property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @cached_property
    def parametric(self) -> tuple[Block, ...]:
        return tuple(block for block in self.blocks if block.kind == "parametric")

    @cached_property
    def n_parametric(self) -> int:
        return sum(block.size for block in self.parametric)

    @property
    def terms(self) -> tuple[Block, ...]:
        """The blocks other than the intercept."""
        return tuple(block for block in self.blocks if block.parts)

    @property
    def has_intercept(self) -> bool:
        return not self.blocks[0].parts

    @property
    def eliminated(self) -> Block | None:
        """The large random effect whose cross-products are a diagonal block."""
        last = self.blocks[-1]
        return last if last.kind == "random" and last.size >= ELIMINATED_FROM else None

    @property
    def n_corner(self) -> int:
        """The number of columns outside the eliminated block."""
        return self.size - (self.eliminated.size if self.eliminated else 0)

    @property
    def column_names(self) -> list[str]:
        return [name for block in self.blocks for name in block.column_names]

    @property
    def variables(self) -> tuple[Variable, ...]:
        return distinct([*variables_of(self.blocks), *self.offsets])

    def read(self, data: object, names: Iterable[str]) -> Table:
        """These columns of new data, as the kinds that they were in training."""
        table = read_table(data, names)
        columns = {name: conform(table[name], self.kinds[name], name) for name in table.columns}
        return Table(columns, table.n_rows)

    def offset(self, frame: Table) -> Floats:
        return sum((offset.values(frame) for offset in self.offsets), np.zeros(frame.n_rows))

    def find(self, term: object) -> Block:
        """The term with this label, however it is spaced, or the only one that uses this column."""
        by_label = {block.label: block for block in self.terms}
        if isinstance(term, str) and term in by_label:
            return by_label[term]
        name = str(term)
        found = [
            block for label, block in by_label.items() if _squeezed(label) == _squeezed(name)
        ] or [block for block in self.terms if name in block.data_columns]
        if len(found) == 1:
            return found[0]
        if found:
            labels = listing(block.label for block in found)
            raise SplinefitError(f"{name!r} is in several terms. Name one of {labels}.")
        if name == INTERCEPT:
            raise SplinefitError("The intercept has no partial effect. Its value is in params.")
        raise SplinefitError(f"The model has no term {name!r}. {suggestion(name, by_label)}")


def variables_of(blocks: Iterable[Block]) -> tuple[Variable, ...]:
    return distinct(variable for block in blocks for variable in block.variables)


def _squeezed(label: str) -> str:
    return label.replace(" ", "").replace("'", '"')
