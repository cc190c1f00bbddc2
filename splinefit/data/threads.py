"""How many threads the user allows, and holding BLAS to one of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

_LIMITING_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass
class _Hold:
    """BLAS's limit is the whole process's, so the first holder sets it and the last restores it."""

    holders: int = 0
    limiter: Any = None
    allowed: int = 1


_hold, _lock = _Hold(), Lock()


def allowed_threads() -> int:
    """The least of BLAS's own limit, which threadpoolctl sets, and those in the environment."""
    with _lock:
        limits = [_hold.allowed if _hold.holders else _blas_threads()]
    given = (os.environ.get(name, "").split(",")[0].strip() for name in _LIMITING_VARIABLES)
    return max(min(limits + [int(text) for text in given if text.isdecimal()]), 1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock:
        if not _hold.holders:
            _hold.allowed, _hold.limiter = _blas_threads(), _blas().limit(limits=1)
        _hold.holders += 1
    try:
        yield
    finally:
        with _lock:
            _hold.holders -= 1
            if not _hold.holders:
                _hold.limiter.restore_original_limits()


def _blas_threads() -> int:
    return min((library["num_threads"] for library in _blas().info()), default=os.cpu_count() or 1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
