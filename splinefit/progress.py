"""A progress bar that appears only on long runs, and only where someone can watch it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_DELAY_SECONDS = 2.0
_shown: ContextVar[bool] = ContextVar("progress", default=False)


@contextmanager
def progress(description: str, unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step. A run inside another run shows no bar."""
    if _shown.get() or not _watched():
        yield lambda: None
        return
    started, steps = time.monotonic(), 0
    bar: Any = None

    def advance() -> None:
        nonlocal bar, steps
        steps += 1
        if bar is not None:
            bar.update()
        elif time.monotonic() - started > _DELAY_SECONDS:
            from tqdm.auto import tqdm

            bar = tqdm(desc=description, unit=f" {unit}", total=total, initial=steps, leave=False)

    token = _shown.set(True)
    try:
        yield advance
    finally:
        _shown.reset(token)
        if bar is not None:
            bar.close()


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
