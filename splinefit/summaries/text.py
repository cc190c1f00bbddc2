"""A summary for a terminal."""

import unicodedata
from collections.abc import Iterator, Sequence

from splinefit.summaries.document import Document, Section

WIDTH = 100
_GAP = "  "
_NARROWEST_LABEL = 16


def as_text(document: Document) -> str:
    paragraphs = [_wrapped(document.title), _facts(document.facts)]
    paragraphs += [_section(section) for section in document.sections]
    if document.notes:
        paragraphs.append(
            ["Notes", *(line for note in document.notes for line in _wrapped(note, "- "))]
        )
    return "\n\n".join("\n".join(map(str.rstrip, lines)) for lines in paragraphs if lines)


def _facts(facts: Sequence[tuple[str, str]]) -> list[str]:
    labels = [printable(label) for label, _ in facts]
    width = max(map(_width, labels), default=0)
    return [
        line
        for label, (_, text) in zip(labels, facts, strict=True)
        for line in _wrapped(text, _left(label, width) + _GAP)
    ]


def _section(section: Section) -> list[str]:
    """A label that is too long for the page has a line to itself, above its numbers."""
    rows = [[printable(cell) for cell in row] for row in (section.header, *section.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    room = max(WIDTH - sum(widths[1:]) - len(_GAP) * (len(widths) - 1), _NARROWEST_LABEL)
    widths[0] = max((_width(row[0]) for row in rows if _width(row[0]) <= room), default=0)
    lines = _wrapped(section.title)
    for row in rows:
        if _width(row[0]) > room:
            lines += _wrapped(row[0])
            row[0] = ""
        cells = [
            (_left if j < section.n_labels else _right)(cell, width)
            for j, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append(_GAP.join(cells))
    return lines + [line for caption in section.captions for line in _wrapped(caption, _GAP)]


def _wrapped(text: str, lead: str = "") -> list[str]:
    """Lines of at most `WIDTH` cells. The first starts with `lead`, and the rest hang under it."""
    indent = _width(lead)
    lines: list[list[str]] = [[]]
    used = indent
    for word in _words(printable(text), max(WIDTH - indent, _NARROWEST_LABEL)):
        width = _width(word)
        if used + width > WIDTH and lines[-1]:
            lines.append([])
            used = indent
        lines[-1].append(word)
        used += width + 1
    return [(" " * indent if i else lead) + " ".join(words) for i, words in enumerate(lines)]


def _words(text: str, widest: int) -> Iterator[str]:
    for word in text.split(" "):
        while len(word) > widest // 2 and _width(word) > widest:
            cut = widest if word.isascii() else widest // 2
            yield word[:cut]
            word = word[cut:]
        yield word


def printable(text: str) -> str:
    """A line break or a terminal's control code in a name is shown, and not obeyed."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else repr(c)[1:-1] for c in text
    )


def _width(text: str) -> int:
    """In a terminal's cells: two for a wide East Asian character, and none for an accent."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me")
    )


def _left(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _right(text: str, width: int) -> str:
    return " " * (width - _width(text)) + text
