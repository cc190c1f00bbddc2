"""A progress bar that appears only on long runs, and only where someone can watch it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread
from typing import Any

READING = "Reading the data"

_DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.25
_outermost: ContextVar["_Run | None"] = ContextVar("progress", default=None)


class _Run:
    """Counts steps. Another thread draws them, so the clock moves during a long step too."""

    def __init__(self, description: str, unit: str, total: int | None) -> None:
        self.description, self.unit, self.total = description, unit, total
        self.steps, self.started, self.ended = 0, time.monotonic(), Event()

    def __call__(self) -> None:
        self.steps += 1

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy that travels to a worker draws nothing."""
        return _Run, (self.description, self.unit, self.total)

    def draw_until_ended(self) -> None:
        if self.ended.wait(_DELAY_SECONDS):
            return
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[misc]
            @property
            def format_dict(bar) -> dict[str, Any]:  # noqa: N805
                so_far = {"n": self.steps, "elapsed": time.monotonic() - self.started}
                return super().format_dict | so_far

        with Bar(desc=self.description, unit=f" {self.unit}", total=self.total, leave=False) as bar:
            while not self.ended.wait(_REDRAW_SECONDS):
                bar.refresh()


@contextmanager
def progress(description: str, unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step.

    A run inside another shows no bar. If it has the same description, its steps count in the other.
    """
    run, outer = _Run(description, unit, total), _outermost.get()
    if outer is not None or not _watched():
        yield outer if outer is not None and outer.description == description else run
        return
    drawing = Thread(target=run.draw_until_ended, daemon=True)
    drawing.start()
    token = _outermost.set(run)
    try:
        yield run
    finally:
        _outermost.reset(token)
        run.ended.set()
        drawing.join()


def _watched() -> bool:
    """Whether standard error is a notebook's or a terminal."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
