"""The kinds of record, by which live objects become a description and are built from one."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from splinefit.records import value_record
from splinefit.storage.entries import Entry
from splinefit.storage.faults import RefusalError, require, require_shapes
from splinefit.storage.records import Record, mapped


@value_record
class RecordKind:
    live: type | None
    entries: Mapping[str, Entry]
    describe: Callable[[Any], dict[str, Any]] | None
    build: Callable[[Any], object] | None
    check: Callable[[Any], None] | None


KINDS: dict[str, RecordKind] = {}
"""Nothing outside this table is ever made from a file."""


def declare(
    name: str,
    live: type | None = None,
    /,
    *,
    describe: Callable[[Any], dict[str, Any]] | None = None,
    build: Callable[[Any], object] | None = None,
    check: Callable[[Any], None] | None = None,
    **entries: Entry,
) -> None:
    """Add a kind of record. Its name and its `entries` are the format; all else may change.

    An object of exactly the class `live` is saved as this kind. Each entry is the attribute of its
    name, unless `describe` gives it. To load, the class is called with the entries as keywords, or
    else `build` is given them as a namespace. With neither, the namespace is the result.
    `check` is given the result, after all that it holds has been checked.
    """
    KINDS[name] = RecordKind(live, entries, describe, build, check)


def description_of(whole: Record) -> list[Record]:
    """The record and all that it holds, innermost first, with no live object left in them."""
    names = {kind.live: name for name, kind in KINDS.items()}
    done: dict[int, tuple[object, Record]] = {}  # the value is kept, so that its id stays its own

    def described(value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            return float(value) if isinstance(value, np.floating) else value.item()
        if not (isinstance(value, Record) or type(value) in names):
            return value
        if id(value) not in done:
            record = value if isinstance(value, Record) else _record(names[type(value)], value)
            record.entries = mapped(described, _without_defaults(record))
            done[id(value)] = value, record
        return done[id(value)][1]

    described(whole)
    return [record for _, record in done.values()]


def _record(name: str, live: object) -> Record:
    kind = KINDS[name]
    given = kind.describe(live) if kind.describe else {}
    entries = {
        key: given[key] if key in given else getattr(live, entry.attribute or key)
        for key, entry in kind.entries.items()
    }
    return Record(name, **entries)


def _without_defaults(record: Record) -> dict[str, Any]:
    def is_default(key: str, value: object) -> bool:
        default = declared[key].default if key in declared else None
        return value is None or (type(value) is type(default) and value == default)

    declared = KINDS[record.kind].entries
    return {key: value for key, value in record.entries.items() if not is_default(key, value)}


def validate(record: Record) -> None:
    """What is unknown is never skipped, since it may change what the rest means."""
    if record.kind not in KINDS:
        raise _unknown(f"a record of the unknown kind {record.kind!r:.60}")
    declared = KINDS[record.kind].entries
    if unknown := record.entries.keys() - declared.keys():
        raise _unknown(f"the unknown entry {min(unknown)!r:.60} in its {record.kind}")
    for key, entry in declared.items():
        value = record.entries.get(key)
        is_right = entry.is_optional if value is None else entry.accepts(value)
        require(is_right, f"the type of {key} in the {record.kind}")
        if entry.is_finite and value is not None:
            require(np.isfinite(value).all(), f"the values of {key}")
    shapes = {key: shape for key in record.entries if (shape := declared[key].shape)}
    require_shapes(SimpleNamespace(**record.entries), None, **shapes)


def _unknown(what: str) -> RefusalError:
    return RefusalError(f"It has {what}, so it may be from a newer splinefit. Upgrade splinefit.")


def built(records: list[Record]) -> Any:
    """The live object of the last record. They must all have been validated."""
    made: dict[Record, object] = {}
    for record in records:
        entries = mapped(lambda own: made[own] if isinstance(own, Record) else own, record.entries)
        made[record] = _live(KINDS[record.kind], entries) if record.code is None else record.code
    return made[records[-1]]


def _live(kind: RecordKind, given: dict[str, Any]) -> object:
    entries = {
        key: entry.default if given.get(key) is None else given[key]
        for key, entry in kind.entries.items()
    }
    if kind.build:
        live = kind.build(SimpleNamespace(**entries))
    else:
        keywords = {kind.entries[key].attribute or key: value for key, value in entries.items()}
        live = (kind.live or SimpleNamespace)(**keywords)
    if kind.check:
        kind.check(live)
    return live
