"""Data seen only through passes, so that one fitter serves a DataFrame and a cluster."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, Protocol, TypeVar

from splinefit.errors import SplinefitError
from splinefit.records import record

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

    def specimen(self) -> Part_co:
        """A part that shows the types of all, and costs no pass. It may have no rows."""

    def ask_together(self, *questions: Callable[[], Any]) -> Iterator[Any]:
        """`ask_each` for questions of different kinds."""
        return self.ask_each(operator.call, questions)


@record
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

    def specimen(self) -> Part_co:
        return self.whole


class cached_pass(Generic[Result]):  # noqa: N801
    """A cached property that makes a pass.

    In Python 3.11 all instances share the lock of a `functools.cached_property`. Under `ask_each`,
    one call would hold it while it waits for a pass, which waits for a call that needs the lock.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type) -> Result:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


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
