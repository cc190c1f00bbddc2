"""Independent calls that share their passes over the data, so that more terms take no more passes.

Each call is ordinary code, which blocks at one pass after another. It has a thread so that it can
be suspended there, and only one of the threads runs at a time. When all are suspended, one pass
serves them all. So a call must hold no lock while it waits for a pass: see `cached_pass`.

A call goes on after a pass only once the earlier ones have ended well or wait again. So a check
that takes one pass still guards the later calls from all but that pass.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from splinefit.data.messages import capture
from splinefit.errors import current_subject

Item = TypeVar("Item")
Result = TypeVar("Result")
RunPass = Callable[[Sequence[Any]], Sequence[Any]]
"""Makes one pass, and gives the outcome of each of several reductions."""

_current: ContextVar["_Call | None"] = ContextVar("current_call", default=None)


class _Call:
    """A function that runs from one pass to the next, and only when it is told to."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.outcomes: Sequence[Any] | None = ()
        """Of the last pass, until the function takes them."""
        self.failure: BaseException | None = None
        self.inbox: SimpleQueue[Sequence[Any] | None] = SimpleQueue()
        self._outbox: SimpleQueue[Sequence[Any]] = SimpleQueue()
        Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    def wanted(self) -> Sequence[Any]:
        """Run up to the reductions that it needs next, or to its end if there are none."""
        if self.outcomes is not None:
            self.inbox.put(self.outcomes)
            self.outcomes, self._reductions = None, self._outbox.get()
        return self._reductions

    def suspend(self, reductions: Sequence[Any]) -> Sequence[Any]:
        self._outbox.put(reductions)
        return self._receive()

    def _receive(self) -> Sequence[Any]:
        if (outcomes := self.inbox.get()) is None:  # cancelled
            raise GeneratorExit
        return outcomes

    def _run(self, work: Callable[[], Any]) -> None:
        _current.set(self)
        try:
            self._receive()
            self.result, self.messages = capture(work, current_subject())
        except BaseException as failure:  # it is raised again in the caller's thread
            self.failure = failure
        self._outbox.put(())


def share_pass(reductions: Sequence[Any], run_pass: RunPass) -> Sequence[Any]:
    """Their outcomes: at once, or within `map_sharing_passes` when all of its calls wait."""
    call = _current.get()
    return run_pass(reductions) if call is None else call.suspend(reductions)


def map_sharing_passes(
    function: Callable[[Item], Result], items: Iterable[Item], run_pass: RunPass
) -> Iterator[Result]:
    """Results, notes and errors come in the order of `items`, as they would from `map`."""
    calls = [_Call(partial(function, item)) for item in items]
    try:
        for call in calls:
            while call.wanted():
                _advance([other for other in calls if other.wanted()], run_pass)
            if call.failure is not None:
                raise call.failure
            call.messages.raise_error()
            call.messages.issue()
            yield call.result
    finally:
        for call in calls:
            call.inbox.put(None)


def _advance(calls: Sequence[_Call], run_pass: RunPass) -> None:
    outcomes = iter(share_pass([each for call in calls for each in call.wanted()], run_pass))
    for call in calls:
        call.outcomes = [next(outcomes) for _ in call.wanted()]
