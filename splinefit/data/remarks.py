"""Notes, warnings and errors that arise in the parts of the data, told as if of the whole."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from splinefit.errors import SplinefitError, collecting_remarks, counted, repeat_remark

Result = TypeVar("Result")

_ROWS = re.compile(r"(?<=\bin )(\d[\d,]*) rows?\b")
"""How every message counts the rows that it is about."""


@dataclass(frozen=True)
class Remarks:
    """What one step of work said. The warnings are among the notes."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()

    def merge(self, other: "Remarks") -> "Remarks":
        return Remarks(
            _totalled(self.notes + other.notes),
            _totalled(self.warnings + other.warnings),
            _totalled(self.errors + other.errors),
        )

    def raise_error(self) -> None:
        """A part stops at its first error, so one with another error may hide more rows."""
        if self.errors:
            first, *others = self.errors
            raise SplinefitError(at_least(first) if others else first)

    def tell(self) -> None:
        for text in self.notes:
            repeat_remark(text, is_warning=text in self.warnings)


def overheard(work: Callable[[], Result], subject: str = "") -> tuple[Result | None, Remarks]:
    """The result of `work`, or None if it is refused, and what it said."""
    with collecting_remarks(subject) as (notes, held):
        try:
            return work(), Remarks(tuple(notes), tuple(held))
        except SplinefitError as error:
            return None, Remarks(errors=(str(error),))


def at_least(text: str) -> str:
    """A message whose counts are of some parts only."""
    return _ROWS.sub(r"at least \g<0>", text)


def uncounted(text: str) -> str:
    """A message in the form that it has in every part."""
    return _ROWS.sub("some rows", text)


def _totalled(texts: Iterable[str]) -> tuple[str, ...]:
    """Messages that differ only in their counts of rows become one, with the sums."""
    merged: dict[str, str] = {}
    for text in texts:
        form = uncounted(text)
        merged[form] = _sum(merged[form], text) if form in merged else text
    return tuple(merged.values())


def _sum(first: str, second: str) -> str:
    others = map(_count, _ROWS.finditer(second))
    return _ROWS.sub(lambda match: counted(_count(match) + next(others), "row"), first)


def _count(match: re.Match[str]) -> int:
    return int(match[1].replace(",", ""))
