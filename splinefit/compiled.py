"""Loops that run as plain Python on small inputs and as machine code on large ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Four: TypeAlias = tuple[float, float, float, float]

_REPAID_FROM = 100_000_000
"""Entries of a model matrix, over all passes, on which NumPy loses the time that numba loads in."""


@dataclass
class Loading:
    """Whether large jobs in this process multiply their model matrices in compiled code.

    That changes only before a job's passes begin, so a script always rounds in the same way.
    """

    is_repaid: bool = False
    has_fitted: bool = False

    def expect(self, entries: float) -> None:
        self.is_repaid |= entries >= _REPAID_FROM

    def expect_fit(self, entries: float) -> None:
        """A second large fit is taken as a sign of many."""
        self.is_repaid |= self.has_fitted
        self.has_fitted = True
        self.expect(entries)


LOADING = Loading()


class Kernel(Generic[Arguments, Result]):
    """A decorator for a self-contained loop over arrays.

    Importing numba costs more than a whole small fit, so it waits for the first use of
    `compiled`. The machine code releases the interpreter's lock, and is cached on disk if numba
    finds a folder that it can write to.
    """

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.plain = function

    @cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        import numba

        _compile_fours_as_vectors()
        # Reordering and fusing sums lets them vectorise; NaN and infinity keep their meaning.
        relaxed = {"reassoc", "contract"}
        options: dict[str, Any] = {"nogil": True, "fastmath": relaxed, "error_model": "numpy"}
        try:
            return numba.njit(cache=True, **options)(self.plain)
        except RuntimeError:  # numba's error when there is no such folder
            return numba.njit(**options)(self.plain)

    def chosen(self, *, large: bool) -> Callable[Arguments, Result]:
        """The compiled loop if the input is `large`, else the plain one."""
        return self.compiled if large else self.plain


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """As one type of array, so that a loop is compiled once. It is rarely a copy."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def aligned_zeros(*shape: int) -> NDArray[Any]:
    """No four of them, counted from the first, lie across two lines of the cache."""
    size = math.prod(shape)
    room = np.zeros(size + 7)
    return room[-room.ctypes.data % 64 // 8 :][:size].reshape(shape)


def four_at(flat: NDArray[Any], at: np.uint64) -> Four:
    """Of a contiguous vector, as is `put_four`."""
    a, b, c, d = flat[at:][:4]
    return a, b, c, d


def put_four(flat: NDArray[Any], at: np.uint64, values: Four) -> None:
    flat[at:][:4] = values


def add_scaled(base: Four, factor: float, values: Four) -> Four:
    a, b, c, d = np.add(base, np.multiply(factor, values))
    return a, b, c, d


@cache
def _compile_fours_as_vectors() -> None:
    """Make each of the three functions above one instruction, which doubles a cubic's speed.

    By itself numba vectorises only long loops.
    """
    import numba.extending
    from llvmlite import ir

    types: Any = numba.types
    extending: Any = numba.extending
    four, vector = types.UniTuple(types.float64, 4), ir.VectorType(ir.DoubleType(), 4)
    flat, lanes = types.Array(types.float64, 1, "C"), [ir.IntType(32)(j) for j in range(4)]

    def packed(builder: Any, numbers: Any) -> Any:
        whole = vector(ir.Undefined)
        for j, lane in enumerate(lanes):
            own = numbers if numbers.type == ir.DoubleType() else builder.extract_value(numbers, j)
            whole = builder.insert_element(whole, own, lane)
        return whole

    def unpacked(context: Any, builder: Any, whole: Any) -> Any:
        return context.make_tuple(builder, four, [builder.extract_element(whole, j) for j in lanes])

    def address(context: Any, builder: Any, array: Any, at: Any) -> Any:
        start = context.make_array(flat)(context, builder, array).data
        return builder.bitcast(builder.gep(start, [at]), vector.as_pointer())

    def load(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return unpacked(context, builder, builder.load(address(context, builder, *given), align=8))

    def store(context: Any, builder: Any, _: Any, given: Any) -> Any:
        builder.store(packed(builder, given[2]), address(context, builder, *given[:2]), align=8)
        return context.get_dummy_value()

    def add(context: Any, builder: Any, _: Any, given: Any) -> Any:
        base, factor, values = (packed(builder, own) for own in given)
        product = builder.fmul(factor, values, flags=["contract"])
        return unpacked(context, builder, builder.fadd(base, product, flags=["contract"]))

    extending.type_callable(four_at)(lambda _: lambda flat, at: four)
    extending.type_callable(put_four)(lambda _: lambda flat, at, values: types.none)
    extending.type_callable(add_scaled)(lambda _: lambda base, factor, values: four)
    extending.lower_builtin(four_at, flat, types.uint64)(load)
    extending.lower_builtin(put_four, flat, types.uint64, four)(store)
    extending.lower_builtin(add_scaled, four, types.float64, four)(add)
