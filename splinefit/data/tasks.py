"""What a worker does in a pass: take a partition through some steps, and merge the summaries."""

import io
import math
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import numpy as np

from splinefit.compiled import LOADING
from splinefit.data.chunks import on_one_thread
from splinefit.data.messages import Messages, capture
from splinefit.errors import current_subject
from splinefit.records import record


@dataclass(eq=False)
class Step:
    """A function that runs later and elsewhere, under the settings of the place that gave it."""

    function: Callable[..., Any]
    subject: str = field(default_factory=current_subject)
    floating_errors: Mapping[str, Any] = field(default_factory=np.geterr)
    is_reported: bool = False
    """Whether the user has had its messages, which every pass makes again."""

    def run(self, *arguments: Any) -> tuple[Any, Messages]:
        with np.errstate(**self.floating_errors):
            return capture(partial(self.function, *arguments), self.subject)


@record
class Reduction:
    """The last of the `steps` gives a partition's summary."""

    steps: tuple[Step, ...]
    merge: Step


@record
class Outcome:
    """Of a reduction on some partitions, with the messages of each step that was reached."""

    value: Any
    messages: tuple[Messages, ...]

    @property
    def failed(self) -> bool:
        return bool(self.messages and self.messages[-1].errors)

    def then(self, step: Step) -> "Outcome":
        if self.failed:
            return self
        value, messages = step.run(self.value)
        return Outcome(value, (*self.messages, messages))

    def merge(self, other: "Outcome", merge: Step) -> "Outcome":
        messages = tuple(map(Messages.merge, self.messages, other.messages))  # to the first error
        if self.failed or other.failed:
            return Outcome(None, messages)
        value, of_merging = merge.run(self.value, other.value)
        return Outcome(value, (*messages[:-1], messages[-1].merge(of_merging)))


class HoldsRows:
    """Something that functions may refer to, but that workers never use."""


class Task:
    """A function for Dask to call, free of the caller's context and on one thread.

    A function that closes over a model can reach its source, and through that all the rows. If it
    goes to another process, whatever `HoldsRows` arrives as None.
    """

    def __init__(self, function: Callable[..., Any], pickled: bytes | None = None) -> None:
        self._function, self._pickled, self._token = function, pickled, uuid4().hex

    def __call__(self, *arguments: Any) -> Any:
        LOADING.expect(math.inf)  # one partition does not tell how much work is ahead
        return Context().run(on_one_thread()(self._function), *arguments)

    def __dask_tokenize__(self) -> str:
        """Otherwise Dask would pickle the function to name it."""
        return self._token

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # type: ignore[import-untyped]

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, item: Any) -> Any:
                if isinstance(item, HoldsRows):
                    return type(None), ()
                return super().reducer_override(item)

        if self._pickled is None:
            Pickler(stream := io.BytesIO()).dump(self._function)
            self._pickled = stream.getvalue()
        return _unpickled_task, (self._pickled,), {"_token": self._token}


def _unpickled_task(pickled: bytes) -> Task:
    return Task(pickle.loads(pickled), pickled)


def summarise(reductions: Sequence[Reduction], partition: Any) -> list[Outcome]:
    """The steps with which a reduction starts as the one before did are not run again."""
    outcomes, previous, states = [], list[Step](), [Outcome(partition, ())]
    for reduction in reductions:
        same = [a is b for a, b in zip(previous, reduction.steps, strict=False)]
        shared = [*same, False].index(False)
        del states[shared + 1 :]
        for step in reduction.steps[shared:]:
            states.append(states[-1].then(step))
        outcomes.append(states[-1])
        previous = list(reduction.steps)
    return outcomes


def summarise_rows(reductions: Sequence[Reduction], partition: Any) -> list[Outcome]:
    """Nothing for a partition without rows, whose columns may not even have their types."""
    return summarise(reductions, partition) if len(partition) else []


def merge_summaries(
    reductions: Sequence[Reduction], parts: Iterable[list[Outcome]]
) -> list[Outcome]:
    """Merge the outcomes of neighbouring partitions, in order."""
    by_reduction = zip(*filter(None, parts), strict=True)
    return [
        reduce(partial(Outcome.merge, merge=reduction.merge), outcomes)
        for reduction, outcomes in zip(reductions, by_reduction, strict=False)
    ]
