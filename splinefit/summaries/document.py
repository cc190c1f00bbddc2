"""The content of a summary, with every number already written as text."""

from collections.abc import Callable
from dataclasses import replace

from splinefit.records import value_record


@value_record
class Section:
    """A titled table. The first `n_labels` columns are words, and the rest are numbers."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    captions: tuple[str, ...] = ()
    """Sentences under the table that say how to read it."""
    n_labels: int = 1

    def renamed(self, name_of: Callable[[str], str], column: int = 0) -> "Section":
        rows = ((*row[:column], name_of(row[column]), *row[column + 1 :]) for row in self.rows)
        return replace(self, rows=tuple(rows))


@value_record
class Document:
    title: str
    facts: tuple[tuple[str, str], ...]
    """A label and its text, such as ``("Rows", "3,000")``."""
    sections: tuple[Section, ...] = ()
    notes: tuple[str, ...] = ()
