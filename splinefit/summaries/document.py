"""The content of a summary, with every number already written as text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """A titled table. The first `n_labels` columns are words, and the rest are numbers."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    captions: tuple[str, ...] = ()
    """Sentences under the table that say how to read it."""
    n_labels: int = 1


@dataclass(frozen=True)
class Document:
    title: str
    facts: tuple[tuple[str, str], ...]
    """A label and its text, such as ``("Rows", "3,000")``."""
    sections: tuple[Section, ...] = ()
    notes: tuple[str, ...] = ()
