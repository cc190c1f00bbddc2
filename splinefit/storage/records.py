"""The plain description of a model, to JSON and back.

A description is a flat list of records, and each refers only to earlier ones. So there are no
cycles, and what is shared stays shared. Both formats are written in this way.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splinefit.storage.faults import DamageError, require, require_within
from splinefit.storage.scalars import SCALARS, tagged

MOST_NESTING = 200
MOST_RECORDS = 2_000_000
"""A shared record counts each time that it is used, as it does in a walk through the model."""

_KIND = "is"
_PLAIN = frozenset({str, int, bool, type(None)})


class Record:
    """A kind, and entries that are single values, arrays, records, or tuples or dicts of these."""

    code: object = None
    """The user's own function or family that the record stands for. No file holds it."""

    def __init__(self, kind: str, /, **entries: Any) -> None:
        self.kind, self.entries = kind, entries

    def __getitem__(self, name: str) -> Any:
        return self.entries[name]


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """The same tuples and mappings, with each item changed that is not plain JSON."""
    if isinstance(value, tuple):
        return tuple([item if type(item) in _PLAIN else mapped(change, item) for item in value])
    if isinstance(value, Mapping):
        return {key: mapped(change, item) for key, item in value.items()}
    return value if type(value) in _PLAIN else change(value)


def to_json(records: list[Record]) -> tuple[list[dict[str, Any]], list[NDArray[Any]]]:
    numbers = {record: number for number, record in enumerate(records)}
    arrays: dict[int, tuple[int, NDArray[Any]]] = {}

    def written(value: Any) -> Any:
        if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, tuple):
            return [written(item) for item in value]
        if isinstance(value, dict):
            return {"mapping": {key: written(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray):
            return {"array": arrays.setdefault(id(value), (len(arrays), value))[0]}
        return {"record": numbers[value]} if isinstance(value, Record) else tagged(value)

    objects = [{_KIND: own.kind} | written(own.entries)["mapping"] for own in records]
    _require_bounded(objects)
    return objects, [array for _, array in arrays.values()]


def from_json(objects: list[dict[str, Any]], arrays: list[NDArray[Any]]) -> list[Record]:
    _require_bounded(objects)
    records: list[Record] = []

    def read(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(read, value))
        if not isinstance(value, dict):
            return value
        ((tag, inner),) = value.items()
        if tag == "mapping":
            return {key: read(item) for key, item in inner.items()}
        if tag in ("record", "array"):
            return _earlier(records if tag == "record" else arrays, inner)
        require(tag in SCALARS and isinstance(inner, str), "a tagged value")
        return SCALARS[tag].read(inner)

    for entries in objects:
        require(isinstance(kind := entries.pop(_KIND), str), "the kind of a record")
        records.append(Record(kind, **read({"mapping": entries})))
    return records


def _earlier(items: list[Any], number: object) -> Any:
    if not (type(number) is int and 0 <= number < len(items)):
        raise DamageError("it refers to something that it does not hold")
    return items[number]


def _require_bounded(records: list[dict[str, Any]]) -> None:
    """A few records that each use the last twice would stand for a tree of any size."""
    require_within(len(records), MOST_RECORDS, "records")
    extents: list[tuple[int, int]] = []
    for record in records:
        inner = [_earlier(extents, number) for number in _references([*record.values()], 0)]
        depth = 1 + max((own for own, _ in inner), default=0)
        count = 1 + sum(own for _, own in inner)
        require_within(depth, MOST_NESTING, "levels of nesting")
        require_within(count, MOST_RECORDS, "records")
        extents.append((depth, count))


def _references(values: Any, level: int) -> Iterator[Any]:
    require_within(level, MOST_NESTING, "levels of nesting")
    for value in values:
        if isinstance(value, list):
            yield from _references(value, level + 1)
        elif isinstance(value, dict) and "record" in value:
            yield value["record"]
        elif isinstance(value, dict) and "mapping" in value:
            yield from _references(value["mapping"].values(), level + 1)
