"""Data seen only through passes, so that one fitter serves a DataFrame and a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from splinefit.errors import SplinefitError

Part = TypeVar("Part")
Part_co = TypeVar("Part_co", covariant=True)
Result = TypeVar("Result")


class Source(Protocol[Part_co]):
    """Rows in one or more parts. Any part may be empty, and may live in another process."""

    def map(self, transform: Callable[[Part_co], Result]) -> "Source[Result]":
        """The source whose parts are these, transformed."""

    def reduce(
        self, summarise: Callable[[Part_co], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Make one pass: a small summary of each part, merged in the parts' order."""


@dataclass(frozen=True, eq=False)
class InMemory(Generic[Part]):
    """All the rows as one part."""

    whole: Part

    def map(self, transform: Callable[[Part], Result]) -> Source[Result]:
        return InMemory(transform(self.whole))

    def reduce(
        self, summarise: Callable[[Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return summarise(self.whole)


def in_memory(source: Source[Part], purpose: str) -> Part:
    """All the rows, for work that cannot be done in passes."""
    if not isinstance(source, InMemory):
        raise SplinefitError(
            f"All the rows must be in memory for {purpose}, and these are in a Dask DataFrame. "
            "Use .compute() on it, or on a sample of it."
        )
    return source.whole
