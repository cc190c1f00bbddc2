"""Whether a value is of the type that its field declares."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.polynomial import PolynomialBasis
from splinefit.bases.protocol import Basis
from splinefit.bases.thin_plate_surface import ThinPlateSurface
from splinefit.data.source import InMemory, Source
from splinefit.formula.syntax import Constant

Test = Callable[[Any], bool]

_BASES = PiecewiseBasis, PolynomialBasis, ThinPlateSurface
_ARRAY_KINDS = {np.floating: "f", np.integer: "iu", np.bool_: "b"}


@functools.cache
def field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


@functools.cache
def field_tests(kind: type) -> dict[str, Test]:
    return {name: _test_for(hint) for name, hint in field_types(kind).items()}


def origin_and_arguments(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """It sees through a `type` statement's alias, which NDArray is from NumPy 2.5 on."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if aliased := getattr(origin, "__value__", None):
        return origin_and_arguments(aliased[arguments] if arguments else aliased)
    return origin, arguments


def _test_for(hint: Any) -> Test:
    origin, arguments = origin_and_arguments(hint)
    if hint is Any or isinstance(hint, TypeVar):  # what holds such a field checks it
        return lambda value: True
    if isinstance(hint, ForwardRef):  # a constant's value is the one recursive type
        return lambda value: field_tests(Constant)["value"](value)
    if origin in (Union, types.UnionType):
        return _union_test(arguments)
    if origin is Literal:
        return lambda value: isinstance(value, str) and value in arguments
    if origin is tuple:
        return _tuple_test(arguments)
    if origin is Mapping:
        inner = _test_for(arguments[1])
        return lambda value: isinstance(value, Mapping) and all(map(inner, value.values()))
    if origin is np.ndarray:
        (scalar,) = get_args(arguments[1])
        kinds = _ARRAY_KINDS[get_origin(scalar) or scalar]
        return lambda value: isinstance(value, np.ndarray) and value.dtype.kind in kinds
    if origin is Source:
        return lambda value: type(value) is InMemory and isinstance(value.whole, arguments[0])
    if origin is int:
        return lambda value: _is_whole(value) and abs(value) < 2**63
    if origin is float:
        return lambda value: isinstance(value, float) or (_is_whole(value) and abs(value) < 2**63)
    classes = {Basis: _BASES, bool: (bool, np.bool_)}.get(origin, origin)
    return lambda value: isinstance(value, classes)


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _union_test(members: tuple[Any, ...]) -> Test:
    """Levels may be millions, so plain types are tried first. As a level, an int has any size."""
    plain = {kind for kind in members if kind in (str, bool, float, types.NoneType)}
    plain |= {int} if int in members else set()
    tests = [_test_for(member) for member in members]
    return lambda value: type(value) in plain or any(test(value) for test in tests)


def _tuple_test(items: tuple[Any, ...]) -> Test:
    if items[-1] is Ellipsis:
        each = _test_for(items[0])
        return lambda value: isinstance(value, tuple) and all(map(each, value))
    tests = [_test_for(item) for item in items]
    return lambda value: (
        isinstance(value, tuple)
        and len(value) == len(tests)
        and all(test(item) for test, item in zip(tests, value, strict=True))
    )
