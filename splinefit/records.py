"""Dataclasses that are quick to define and to make.

A frozen dataclass compiles four methods as its module is imported, which over some hundreds of
classes would be most of the time that a script spends loading this package. So only the classes
that users hold or subclass are frozen dataclasses.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: Class) -> Class:
    """A dataclass that equals only itself. It is mypy that keeps it from being changed."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would work out a signature for it
    if "__repr__" not in vars(cls):
        cls.__repr__ = _described  # type: ignore[method-assign, assignment]
    return dataclass(cls, eq=False, repr=False)  # type: ignore[return-value]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value_record(cls: Class) -> Class:
    """A record that equals any other of its class with equal fields, and hashes by them."""
    compared = attrgetter("__class__", *(own.name for own in fields(record(cls)) if own.compare))

    def equals(self: Any, other: Any) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    for name, method in (("__eq__", equals), ("__hash__", lambda self: hash(compared(self)))):
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


def _described(self: Any) -> str:
    shown = (f"{own.name}={getattr(self, own.name)!r}" for own in fields(self) if own.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
