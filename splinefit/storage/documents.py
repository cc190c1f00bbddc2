"""Records to JSON and back.

A document lists its records flat, and each refers only to earlier ones. So there are no cycles,
what is shared stays shared, and a migration is one loop over the list.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splinefit.formula.syntax import ContextCall
from splinefit.likelihoods import Family
from splinefit.storage.annotations import field_tests
from splinefit.storage.checks import check
from splinefit.storage.faults import DamageError, require, require_within
from splinefit.storage.own_code import OwnFamily, OwnFunction, function_name, require_context
from splinefit.storage.records import NAMES, RECORDS, Contents
from splinefit.storage.scalars import SCALARS, tagged

MOST_NESTING = 200
MOST_RECORDS = 2_000_000
"""A shared record counts each time that it is used, as it does in a walk through the model."""

_KIND = "is"
_PLAIN = frozenset({str, int, bool, type(None)})


def to_records(contents: Contents) -> tuple[list[dict[str, Any]], list[NDArray[Any]]]:
    writer = _Writer()
    writer.value(contents)
    _require_bounded(writer.records)
    return writer.records, writer.arrays


def from_records(
    records: list[dict[str, Any]], arrays: list[NDArray[Any]], context: Mapping[str, object]
) -> Contents:
    _require_bounded(records)
    own = (record for record in records if RECORDS.get(record[_KIND]) in (OwnFunction, OwnFamily))
    require_context((record["name"] for record in own), context)
    reader = _Reader(arrays, context)
    for record in records:
        reader.add(record)
    require(isinstance(reader.made[-1], Contents), "its last record")
    return reader.made[-1]


class _Writer:
    """It makes the reader's checks too, so that it never writes what could not be read."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self.arrays: list[NDArray[Any]] = []
        self._written: dict[int, tuple[object, dict[str, int]]] = {}
        self._functions: dict[str, dict[int, OwnFunction]] = {}

    def value(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.bool_ | np.integer | np.str_):
            return value.item()
        if isinstance(value, float | np.floating):
            return float(value) if math.isfinite(value) else tagged(float(value))
        if isinstance(value, tuple):
            return [self.value(item) for item in value]
        if isinstance(value, Mapping):
            return {"mapping": {key: self.value(item) for key, item in value.items()}}
        if not (type(value) in NAMES or isinstance(value, np.ndarray | Family)):
            return tagged(value)
        if id(value) not in self._written:  # the value is kept, so that its id stays its own
            self._written[id(value)] = value, self._reference(value)
        return self._written[id(value)][1]

    def _reference(self, value: Any) -> dict[str, int]:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        record = value if type(value) in NAMES else OwnFamily.of(value)
        kind: type = type(record)
        fields = {name: getattr(record, name) for name in field_tests(kind)}
        _require_types(kind, fields)
        check(record)
        if isinstance(record, ContextCall):
            fields["function"] = self._named(record)
        written = {name: self.value(field) for name, field in fields.items()}
        self.records.append({_KIND: NAMES[kind], **written})
        return {"record": len(self.records) - 1}

    def _named(self, call: ContextCall) -> OwnFunction:
        """After a refit with a new context, one name may stand for several functions."""
        name = function_name(call)
        known = self._functions.setdefault(name, {})
        new = OwnFunction(f"{name} ({len(known) + 1})" if known else name)
        return known.setdefault(id(call.function), new)


class _Reader:
    def __init__(self, arrays: list[NDArray[Any]], context: Mapping[str, object]) -> None:
        self.made: list[Any] = []
        self._arrays, self._context = arrays, context

    def add(self, record: dict[str, Any]) -> None:
        if (kind := RECORDS.get(record[_KIND])) is None:
            raise DamageError(f"it has a record of the unknown kind {record[_KIND]!r:.60}")
        fields = {name: self._value(value) for name, value in record.items() if name != _KIND}
        _require_types(kind, fields)
        made = kind(**fields)
        check(made)
        is_own = isinstance(made, OwnFunction | OwnFamily)
        self.made.append(made.found_in(self._context) if is_own else made)

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self._value, value))
        if not isinstance(value, dict):
            return value
        ((tag, inner),) = value.items()
        if tag == "mapping":
            return {key: self._value(item) for key, item in inner.items()}
        if tag in ("record", "array"):
            return _earlier(self.made if tag == "record" else self._arrays, inner)
        require(tag in SCALARS and isinstance(inner, str), "a tagged value")
        return SCALARS[tag].read(inner)


def _earlier(items: list[Any], number: object) -> Any:
    if not (type(number) is int and 0 <= number < len(items)):
        raise DamageError("it refers to something that it does not hold")
    return items[number]


def _require_types(kind: type, fields: dict[str, Any]) -> None:
    tests = field_tests(kind)
    require(fields.keys() == tests.keys(), f"the fields of the {NAMES[kind]}")
    for name, value in fields.items():
        require(tests[name](value), f"the type of {name} in the {NAMES[kind]}")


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
