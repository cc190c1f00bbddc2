"""How many threads the user allows, and holding BLAS to one of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_LIMITING_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_holding = Lock()
"""BLAS's limit is the whole process's, so only one thread at a time sets and restores it."""
_before_holding: list[int] = []


def allowed_threads() -> int:
    """The least of BLAS's own limit, which threadpoolctl sets, and those in the environment."""
    limits = _before_holding[:] or [_blas_threads()]
    given = (os.environ.get(name, "").split(",")[0].strip() for name in _LIMITING_VARIABLES)
    return max(min(limits + [int(text) for text in given if text.isdecimal()]), 1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A second holder leaves the limit alone: it would restore the first one's, not the user's."""
    if not _holding.acquire(blocking=False):
        yield
        return
    try:
        _before_holding.append(_blas_threads())
        with _blas().limit(limits=1):
            yield
    finally:
        _before_holding.clear()
        _holding.release()


def _blas_threads() -> int:
    return min(
        [library.num_threads for library in _blas().lib_controllers] or [os.cpu_count() or 1]
    )


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
