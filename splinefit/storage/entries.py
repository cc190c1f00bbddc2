"""What an entry of a record may hold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from splinefit.records import value_record
from splinefit.storage.records import Record


@value_record
class Entry:
    words: str
    accepts: Callable[[Any], bool]
    shape: str | None = None
    """A letter or a digit an axis. Within one record, a letter always stands for one length."""
    is_finite: bool = False
    is_optional: bool = False
    default: object = None
    attribute: str | None = None

    def held_as(self, attribute: str) -> "Entry":
        """The live class has another name for it than the file has."""
        return replace(self, attribute=attribute)


def _is_whole(value: object) -> bool:
    return type(value) is int and abs(value) < 2**63


ANYTHING = Entry("anything", lambda value: True)
TEXT = Entry("text", lambda value: type(value) is str)
FLAG = Entry("flag", lambda value: type(value) is bool)
WHOLE = Entry("whole number", _is_whole)
NUMBER = Entry("number", lambda value: type(value) is float or _is_whole(value))
LEVEL = Entry("level", lambda value: type(value) in (str, bool, int, float))


def optional(entry: Entry, default: object = None) -> Entry:
    """It is left out of a file when it has its default, so that earlier releases can read that."""
    words = f"optional {entry.words}" + ("" if default is None else f" = {default!r}")
    return replace(entry, words=words, is_optional=True, default=default)


def choice(*names: str) -> Entry:
    return Entry(" or ".join(map(repr, names)), lambda own: type(own) is str and own in names)


def either(first: Entry, second: Entry) -> Entry:
    words = f"{first.words} or {second.words}"
    return Entry(words, lambda value: first.accepts(value) or second.accepts(value))


def one(*kinds: str) -> Entry:
    return Entry(" or ".join(kinds), lambda own: isinstance(own, Record) and own.kind in kinds)


def some(word: str) -> Entry:
    """A record of any kind whose name ends in this word, such as "basis"."""
    ending = f" {word}"
    return Entry(f"some {word}", lambda own: isinstance(own, Record) and own.kind.endswith(ending))


def many(item: Entry) -> Entry:
    words = f"list of ({item.words})"
    return Entry(words, lambda own: isinstance(own, tuple) and all(map(item.accepts, own)))


def pair(first: Entry, second: Entry) -> Entry:
    def accepts(own: Any) -> bool:
        is_pair = isinstance(own, tuple) and len(own) == 2
        return is_pair and first.accepts(own[0]) and second.accepts(own[1])

    return Entry(f"pair of ({first.words}) and ({second.words})", accepts)


def by_name(item: Entry) -> Entry:
    words = f"mapping to ({item.words})"
    return Entry(words, lambda own: isinstance(own, dict) and all(map(item.accepts, own.values())))


def _arrays(words: str, dtypes: str, *, is_finite: bool = False) -> Callable[[str], Entry]:
    def accepts(value: object) -> bool:
        return isinstance(value, np.ndarray) and value.dtype.kind in dtypes

    return lambda shape: Entry(f"{words}[{', '.join(shape)}]", accepts, shape, is_finite)


floats = _arrays("floats", "f")
finite = _arrays("finite floats", "f", is_finite=True)
integers = _arrays("integers", "iu")
flags = _arrays("flags", "b")
