"""Errors, and the notes and warnings that gather while a model is built."""

import contextlib
import difflib
import inspect
import os
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


class SplinefitError(ValueError):
    """Input that cannot be used. The message gives the column or term, the cause and a remedy."""


class UnknownColumnError(SplinefitError):
    """A name in a formula that is not in the data."""


class FitWarning(UserWarning):
    """A reason to distrust a fit or a prediction. A fit also keeps its warnings in ``notes``."""


@dataclass(frozen=True)
class Finding:
    """A note or a warning that other code needs to know by its topic, and not by its words."""

    topic: Literal["dropped rows", "separation"]
    statement: str
    term: str = ""
    remedy: str = ""
    levels: tuple[str, ...] = ()
    """Those of the term that it concerns, as text."""

    def __str__(self) -> str:
        heading = f"{self.topic.capitalize()}: " if self.term else ""
        return f"{heading}{self.statement} {self.remedy}".rstrip()


class Notes(list[str]):
    """Lines for the user, the `warnings` among them, and the `findings` that some tell of."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.findings: list[Finding] = []


_notes: ContextVar[Notes | None] = ContextVar("notes", default=None)
_subject: ContextVar[str] = ContextVar("subject", default="")


@contextlib.contextmanager
def collecting_notes(*, warn: bool = True) -> Iterator[Notes]:
    """Gather every note and warning made inside the block, each once.

    The warnings are issued when the block ends well, so that a call which is refused does not
    also warn. Work that is not the user's concern, such as a trial fit, turns `warn` off.
    Within another such block, the warnings wait for that one to end.
    """
    token = _notes.set(notes := Notes())
    try:
        yield notes
    finally:
        _notes.reset(token)
    if warn:
        for text in notes.warnings:
            _warn_or_hold(text)


@contextlib.contextmanager
def about(subject: str, *, nested: bool = False) -> Iterator[None]:
    """Start every error, note and warning inside the block with the term that it concerns.

    Within another such block it adds nothing, unless it is `nested` to name a part of that term.
    """
    if _subject.get() and not nested:
        yield
        return
    try:
        with replacing_subject(f"{_subject.get()}{subject}: "):
            yield
    except SplinefitError as error:
        raise SplinefitError(_headed(f"{subject}: ", str(error))) from None


def _headed(heading: str, text: str) -> str:
    """A text that opens with its own subject needs no heading."""
    return text if text.startswith(heading.removesuffix(": ") + " ") else heading + text


def current_subject() -> str:
    """The start that `about` now gives to notes and warnings."""
    return _subject.get()


@contextlib.contextmanager
def replacing_subject(start: str) -> Iterator[None]:
    """Give notes and warnings this start, as `current_subject` gave it in another place."""
    token = _subject.set(start)
    try:
        yield
    finally:
        _subject.reset(token)


def note(text: str | Finding) -> None:
    """Record something that the user may want to know, without a warning."""
    notes = _notes.get()
    _append_once(notes, _headed(_subject.get(), str(text)))
    if notes is not None and isinstance(text, Finding) and text not in notes.findings:
        notes.findings.append(text)


def warn(text: str | Finding) -> None:
    """Record a reason to distrust the result, and warn of it."""
    note(text)
    _warn_or_hold(_headed(_subject.get(), str(text)))


def _warn_or_hold(text: str) -> None:
    if (notes := _notes.get()) is None:
        _emit_warning(text)
    else:
        _append_once(notes.warnings, text)


def _append_once(lines: list[str] | None, text: str) -> None:
    if lines is not None and text not in lines:
        lines.append(text)


def _emit_warning(text: str) -> None:
    """Warn at the first line of the caller's own code."""
    ours = (f"{Path(__file__).parent}{os.sep}", contextlib.__file__)
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, FitWarning, stacklevel=level)


def folded(text: str) -> str:
    """What is the same in texts that differ only by case, spacing or Unicode form."""
    if not (text.isascii() and text.isprintable()):
        letters = unicodedata.normalize("NFKC", text)
        text = "".join(letter for letter in letters if letter.isprintable() or letter.isspace())
    return " ".join(text.casefold().split())


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence with the known name nearest to a misspelt one, or else with the known names."""
    names = [str(candidate) for candidate in known]
    by_folded = {folded(candidate): candidate for candidate in reversed(names)}
    nearest = difflib.get_close_matches(folded(str(name)), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(names)}." if names else "There are none to choose from."


def listing(values: Iterable[object], most: int = 10) -> str:
    """Values in quotes, with a count in place of those past `most`."""
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(number: int, noun: str) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value of `option` that is not one of `choices`."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise SplinefitError(f"{option}={value!r} is not known. {suggestion(value, choices)}")
