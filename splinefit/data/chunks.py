"""Work through a table a few thousand rows at a time, on as many threads as the user allows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import reduce
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.data.threads import allowed_threads, one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_CELLS = 1_200_000
"""Entries of the model matrix in a chunk: enough to hide Python's overhead, few enough to cache."""

_borrowed_threads: ContextVar[int | None] = ContextVar("borrowed_threads", default=None)


def chunk_rows(width: int) -> int:
    """Rows in a chunk whose rows have `width` entries."""
    return max(CHUNK_CELLS // max(width, 30), 1)


def split(table: Table, rows: int) -> list[Table]:
    """Views of `rows` rows each. An empty table gives one empty chunk."""
    if table.n_rows <= rows:
        return [table]
    return [table.take(slice(start, start + rows)) for start in range(0, table.n_rows, rows)]


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results of `work`, in the order of `items`."""
    if len(items) == 1:
        yield work(items[0])
        return
    with borrowing_blas_threads() as n_threads:
        yield from map(work, items) if n_threads == 1 else _on_threads(work, items, n_threads)


def _on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """Ctrl-C can leave a lock of a ThreadPoolExecutor held for ever. These queues have none."""
    outboxes: list[SimpleQueue[Any]] = [SimpleQueue() for _ in items]
    waiting = deque(zip(items, outboxes, strict=True))

    def serve() -> None:
        with suppress(IndexError):  # no work is left
            while True:
                item, outbox = waiting.popleft()
                try:
                    outbox.put((work(item), None))
                except BaseException as failure:
                    outbox.put((None, failure))

    threads = [Thread(target=serve, daemon=True) for _ in range(min(n_threads, len(items)))]
    try:
        for thread in threads:
            thread.start()
        for outbox in outboxes:
            result, failure = outbox.get()
            if failure is not None:
                raise failure
            yield result
    finally:
        waiting.clear()  # so that Ctrl-C waits for one chunk only
        for thread in filter(Thread.is_alive, threads):
            thread.join()


def add(first: Any, second: Any) -> Any:
    """The sum of two results of a pass: numbers, arrays, or tuples of them."""
    if isinstance(first, tuple):
        return tuple(add(a, b) for a, b in zip(first, second, strict=True))
    return first + second


def total(
    source: Source[Table],
    summarise: Callable[[Table], Result],
    *,
    rows: int | None = None,
    merge: Callable[[Result, Result], Result] = add,
) -> Result:
    """Make one pass in chunks, and merge their summaries."""
    rows = rows or chunk_rows(1)
    return source.reduce(lambda table: reduce(merge, each(summarise, split(table, rows))), merge)


@contextmanager
def borrowing_blas_threads(wanted: bool = True) -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that the user's limits allowed it.

    Threads that each take a chunk beat a threaded BLAS on matrices this small.
    """
    if (borrowed := _borrowed_threads.get()) is not None or not wanted:
        yield borrowed or 1
        return
    allowed = allowed_threads()
    token = _borrowed_threads.set(allowed)
    try:
        with one_blas_thread():
            yield allowed
    finally:
        _borrowed_threads.reset(token)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For a task of a scheduler, which runs other tasks on the other cores."""
    token = _borrowed_threads.set(1)
    try:
        with one_blas_thread():
            yield
    finally:
        _borrowed_threads.reset(token)
