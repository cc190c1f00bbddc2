"""Data seen only through passes, so that one fitter serves a DataFrame and a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NoReturn, Protocol, TypeVar

from splinefit.errors import SplinefitError

Item = TypeVar("Item")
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

    def ask_each(self, ask: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`ask` of each item, in order. The questions are independent, so they may share passes."""


@dataclass(frozen=True, eq=False)
class InMemory(Source[Part_co]):
    """All the rows as one part."""

    whole: Part_co

    def map(self, transform: Callable[[Part_co], Result]) -> Source[Result]:
        return InMemory(transform(self.whole))

    def reduce(
        self, summarise: Callable[[Part_co], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return summarise(self.whole)

    def ask_each(self, ask: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return map(ask, items)


def in_memory(source: Source[Part], purpose: str) -> Part:
    """All the rows, for work that cannot be done in passes."""
    if not isinstance(source, InMemory):
        refuse_dask(purpose)
    return source.whole


def refuse_dask(purpose: str) -> NoReturn:
    raise SplinefitError(
        f"All the rows must be in memory for {purpose}, and these are in a Dask DataFrame. "
        "Use .compute() on it, or on a sample of it."
    )
