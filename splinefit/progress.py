"""A progress bar that appears only on long runs, and only where someone can watch it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any

READING = "Reading the data"

_DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.25
_outermost: ContextVar["_Run | None"] = ContextVar("progress", default=None)


@dataclass
class _Run:
    description: str
    steps: int = 0

    def __call__(self) -> None:
        self.steps += 1


@contextmanager
def progress(description: str, unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step.

    A run inside another shows no bar. If it has the same description, its steps count in the other.
    """
    run, outer, ended = _Run(description), _outermost.get(), Event()
    if outer is not None or not _watched():
        yield outer if outer is not None and outer.description == description else run
        return
    drawing = Thread(target=_draw, args=(run, unit, total, ended), daemon=True)
    drawing.start()
    token = _outermost.set(run)
    try:
        yield run
    finally:
        _outermost.reset(token)
        ended.set()
        drawing.join()


def _draw(run: _Run, unit: str, total: int | None, ended: Event) -> None:
    """tqdm's own delay= draws only when a step ends, and one step may take minutes."""
    started = time.monotonic()
    if ended.wait(_DELAY_SECONDS):
        return
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        @property
        def format_dict(self) -> dict[str, Any]:
            return super().format_dict | {"n": run.steps, "elapsed": time.monotonic() - started}

    with Bar(desc=run.description, unit=f" {unit}", total=total, leave=False) as bar:
        while not ended.wait(_REDRAW_SECONDS):
            bar.refresh()


def _watched() -> bool:
    """Whether standard error is a terminal or a notebook's, which tqdm's disable=None omits."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
