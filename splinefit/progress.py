"""A progress bar that appears only on long runs, and only where someone can watch it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

READING = "Reading the data"

_DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.25


@dataclass
class _Run:
    description: str
    unit: str = ""
    """Empty if it counts no steps."""
    total: int | None = None
    steps: int = 0
    started: float = field(default_factory=time.monotonic)

    def __call__(self) -> None:
        self.steps += 1


_shown: ContextVar[list[_Run] | None] = ContextVar("progress", default=None)
"""The bar is that of the last run in the list."""


@contextmanager
def progress(
    description: str, unit: str = "", total: int | None = None
) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step.

    The bar shows the outermost run that has a `unit`, or else the outermost run's time alone. The
    steps of a run inside that one count in it if they have the same description.
    """
    run, shown = _Run(description, unit, total), _shown.get()
    if shown is None:
        with _drawing([run]):
            yield run
    elif shown[-1].unit or not unit:
        yield shown[-1] if shown[-1].description == description else run
    else:
        shown.append(run)
        try:
            yield run
        finally:
            shown.pop()


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook's, which tqdm's disable=None omits."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


@contextmanager
def _drawing(shown: list[_Run]) -> Iterator[None]:
    if not is_watched():
        yield
        return
    ended: SimpleQueue[None] = SimpleQueue()  # Ctrl-C can leave an Event's lock held
    drawing, token = Thread(target=_draw, args=(shown, ended), daemon=True), _shown.set(shown)
    try:
        drawing.start()
        yield
    finally:
        ended.put(None)
        _shown.reset(token)
        if drawing.is_alive():
            drawing.join()


def _ends_within(seconds: float, ended: SimpleQueue[None]) -> bool:
    try:
        ended.get(timeout=seconds)
    except Empty:
        return False
    return True


def _draw(shown: list[_Run], ended: SimpleQueue[None]) -> None:
    """tqdm's own delay= draws only when a step ends, and one step may take minutes."""
    if _ends_within(_DELAY_SECONDS, ended):
        return
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        @property
        def format_dict(self) -> dict[str, Any]:
            run = shown[-1]
            return super().format_dict | {
                "prefix": run.description,
                "unit": f" {run.unit}",
                "n": run.steps,
                "total": run.total,
                "elapsed": time.monotonic() - run.started,
                "bar_format": None if run.unit else "{desc}: {elapsed}",
            }

    with Bar(leave=False) as bar:
        while True:
            print(end="\r", file=sys.stderr, flush=True)  # so that a warning overwrites the bar
            if _ends_within(_REDRAW_SECONDS, ended):
                return
            bar.refresh()
