"""Notes, warnings and errors that arise in the parts of the data, with their rows totalled."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from splinefit.errors import (
    Finding,
    SplinefitError,
    collecting_notes,
    counted,
    note,
    replacing_subject,
    warn,
)
from splinefit.records import value_record

_ROWS = re.compile(r"(?<=\bin )(\d[\d,]*) rows?\b")
"""How every message counts the rows that it is about."""


@value_record
class Messages:
    """Those of one step of work. The warnings are among the notes."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def merge(self, other: "Messages") -> "Messages":
        return Messages(
            _totalled(self.notes + other.notes),
            _totalled(self.warnings + other.warnings),
            _totalled(self.errors + other.errors),
            self.findings + other.findings,
        )

    def raise_error(self) -> None:
        """A part stops at its first error, so one with another error may hide more rows."""
        if self.errors:
            first, *others = self.errors
            raise SplinefitError(at_least(first) if others else first)

    def issue(self) -> None:
        findings = {str(finding): finding for finding in self.findings}
        with replacing_subject(""):  # they start with their own
            for text in self.notes:
                (warn if text in self.warnings else note)(findings.get(text, text))


def capture(work: Callable[[], Any], subject: str = "") -> tuple[Any, Messages]:
    """The result of `work`, or None if it is refused, and its messages."""
    with collecting_notes(warn=False) as notes, replacing_subject(subject):
        try:
            return work(), Messages(tuple(notes), tuple(notes.warnings), (), tuple(notes.findings))
        except SplinefitError as error:
            return None, Messages(errors=(str(error),))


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
