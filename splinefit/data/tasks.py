"""What a worker does in a pass: take a part through some steps, and merge what parts gave."""

import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np

from splinefit.data.chunks import on_one_thread
from splinefit.data.remarks import Remarks, overheard
from splinefit.errors import current_subject


@dataclass(eq=False)
class Step:
    """A function that runs later and elsewhere, under the settings of the place that gave it."""

    function: Callable[..., Any]
    subject: str = field(default_factory=current_subject)
    floating_errors: Mapping[str, Any] = field(default_factory=np.geterr)
    is_told: bool = False
    """Whether the user has had its remarks, which every pass makes again."""

    def run(self, *arguments: Any) -> tuple[Any, Remarks]:
        with np.errstate(**self.floating_errors):
            return overheard(partial(self.function, *arguments), self.subject)


@dataclass(frozen=True, eq=False)
class Request:
    """The last of the `steps` gives a part's summary."""

    steps: tuple[Step, ...]
    merge: Step


@dataclass(frozen=True, eq=False)
class Reply:
    """The outcome of a request on some parts, with what was said by each step that was reached."""

    value: Any
    remarks: tuple[Remarks, ...]

    @property
    def failed(self) -> bool:
        return bool(self.remarks and self.remarks[-1].errors)

    def then(self, step: Step) -> "Reply":
        if self.failed:
            return self
        value, remarks = step.run(self.value)
        return Reply(value, (*self.remarks, remarks))

    def merge(self, other: "Reply", merge: Step) -> "Reply":
        remarks = tuple(map(Remarks.merge, self.remarks, other.remarks))  # to the earliest error
        if self.failed or other.failed:
            return Reply(None, remarks)
        value, said = merge.run(self.value, other.value)
        return Reply(value, (*remarks[:-1], remarks[-1].merge(said)))


class StaysHome:
    """Something that holds rows, and that functions may refer to but workers never use."""


class Parcel:
    """Contents that are pickled, once, only if they go to another process.

    A function that closes over a model can reach its source, and through that all the rows. Such
    things arrive as None.
    """

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        self._pickled: bytes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # type: ignore[import-untyped]

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, item: Any) -> Any:
                if isinstance(item, StaysHome):
                    return _nothing, ()
                return super().reducer_override(item)

        if self._pickled is None:
            Packer(stream := io.BytesIO()).dump(self.contents)
            self._pickled = stream.getvalue()
        return _unpacked, (self._pickled,)


def _nothing() -> None:
    return None


def _unpacked(pickled: bytes) -> Parcel:
    parcel = Parcel(pickle.loads(pickled))
    parcel._pickled = pickled
    return parcel


def as_task(work: Callable[..., Any], *arguments: Any) -> Any:
    """Run `work` free of the caller's context, and on one thread: the scheduler has the others."""

    def limited() -> Any:
        with on_one_thread():
            return work(*arguments)

    return Context().run(limited)


def answer(requests: Parcel, partition: Any) -> list[Reply] | None:
    """None for a partition without rows, whose columns may not even have their types."""
    return as_task(replies_to, requests.contents, partition) if len(partition) else None


def replies_to(requests: Sequence[Request], partition: Any) -> list[Reply]:
    """The steps with which a request starts as the one before did are not run again."""
    replies, previous, states = [], list[Step](), [Reply(partition, ())]
    for request in requests:
        same = [a is b for a, b in zip(previous, request.steps, strict=False)]
        shared = [*same, False].index(False)
        del states[shared + 1 :]
        for step in request.steps[shared:]:
            states.append(states[-1].then(step))
        replies.append(states[-1])
        previous = list(request.steps)
    return replies


def combine(requests: Parcel, *parts: list[Reply] | None) -> list[Reply] | None:
    """Merge the replies of neighbouring parts, in order."""

    def merged(firsts: list[Reply], seconds: list[Reply]) -> list[Reply]:
        together = zip(requests.contents, firsts, seconds, strict=True)
        return [first.merge(second, request.merge) for request, first, second in together]

    present = [part for part in parts if part is not None]
    return as_task(reduce, merged, present) if present else None
