"""Independent questions that share their passes over the data.

Each question is ordinary code, which waits for one pass after another. It runs in a thread of its
own, but only in its turn and up to its next pass. When all of them wait, one pass serves them all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from splinefit.data.remarks import Remarks, overheard
from splinefit.errors import current_subject

Item = TypeVar("Item")
Result = TypeVar("Result")
Serve = Callable[[Sequence[Any]], Sequence[Any]]
"""Makes one pass, and gives a reply to each of several requests."""

_asking: ContextVar["_Question | None"] = ContextVar("asking", default=None)
_ABANDON = object()


class _Question:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.request: Any = None
        """What it waits for, or None once it has ended."""
        self.result: Any = None
        self.remarks = Remarks()
        self.failure: BaseException | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._requests: SimpleQueue[Any] = SimpleQueue()
        Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    def take_turn(self, reply: Any) -> None:
        self._replies.put(reply)
        self.request = self._requests.get()

    def abandon(self) -> None:
        self._replies.put(_ABANDON)

    def wait_for(self, request: Any) -> Any:
        self._requests.put(request)
        return self._next_reply()

    def _next_reply(self) -> Any:
        if (reply := self._replies.get()) is _ABANDON:
            raise GeneratorExit
        return reply

    def _run(self, work: Callable[[], Any]) -> None:
        _asking.set(self)
        try:
            self._next_reply()
            self.result, self.remarks = overheard(work, current_subject())
        except BaseException as failure:  # it is raised again in the caller's thread
            self.failure = failure
        self._requests.put(None)


def served(requests: Sequence[Any], serve: Serve) -> Sequence[Any]:
    """The replies: at once, or if this is one of several questions, when all of them wait."""
    question = _asking.get()
    return serve(requests) if question is None else question.wait_for(requests)


def in_turns(
    ask: Callable[[Item], Result], items: Iterable[Item], serve: Serve
) -> Iterator[Result]:
    """Results, remarks and errors come in the order of `items`, as they would from `map`."""
    questions = [_Question(partial(ask, item)) for item in items]
    try:
        for question in questions:
            question.take_turn(None)
        for question in questions:
            while question.request is not None:
                _serve_all([other for other in questions if other.request is not None], serve)
            if question.failure is not None:
                raise question.failure
            question.remarks.raise_error()
            question.remarks.tell()
            yield question.result
    finally:
        for question in questions:
            question.abandon()


def _serve_all(waiting: Sequence[_Question], serve: Serve) -> None:
    replies = iter(served([each for question in waiting for each in question.request], serve))
    for question in waiting:
        question.take_turn([next(replies) for _ in question.request])
