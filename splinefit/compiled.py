"""Loops that run as plain Python on small inputs and as machine code on large ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_REPAID_FROM = 40_000_000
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
