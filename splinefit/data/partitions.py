"""A Dask DataFrame as a source: each pass is a map-reduce on the user's scheduler."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from splinefit.data.checks import Kind, conform, kind_of
from splinefit.data.columns import Column, Table
from splinefit.data.frames import column_names, read_table
from splinefit.data.source import Item, Part_co, Result, Source
from splinefit.data.tasks import (
    Parcel,
    Reply,
    Request,
    StaysHome,
    Step,
    answer,
    combine,
    replies_to,
)
from splinefit.data.threads import one_blas_thread
from splinefit.data.turns import in_turns, served
from splinefit.errors import SplinefitError
from splinefit.progress import READING, progress

_FAN_IN = 4
"""Summaries merged by one task. Few, since a worker holds them all at once."""


class Partitions(StaysHome):
    """The partitions of a Dask DataFrame. They are computed afresh in every pass."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __reduce__(self) -> tuple[Any, ...]:
        return Partitions, (self.frame,)

    @cached_property
    def _graph(self) -> tuple[dict[Any, Any], list[Any]]:
        """Optimised once, so that every pass reads the chosen columns and no others."""
        optimised = self.frame.optimize()
        return dict(optimised.__dask_graph__()), optimised.__dask_keys__()

    def serve(self, requests: Sequence[Request]) -> list[Reply]:
        """Make one pass."""
        from dask.base import get_scheduler

        graph, keys = self._graph
        graph, parcel, token = dict(graph), Parcel(requests), uuid4().hex

        def add_tasks(name: str, work: Callable[..., Any], inputs: list[list[Any]]) -> list[Any]:
            new = [(f"splinefit-{name}-{token}", len(graph) + i) for i in range(len(inputs))]
            task = partial(work, parcel)
            graph.update((key, (task, *given)) for key, given in zip(new, inputs, strict=True))
            return new

        keys = add_tasks("summarise", answer, [[key] for key in keys])
        while len(keys) > 1:
            groups = [keys[start : start + _FAN_IN] for start in range(0, len(keys), _FAN_IN)]
            keys = add_tasks("merge", combine, groups)
        compute = get_scheduler(collections=[self.frame])  # type: ignore[no-untyped-call]
        # A scheduler's threads in this process share its BLAS.
        with progress(READING, "passes") as advance, one_blas_thread():
            (replies,) = compute(graph, keys)
            advance()
        return replies or replies_to(requests, self.frame._meta)


@dataclass(frozen=True, eq=False)
class Partitioned(Source[Part_co]):
    """The parts that `steps` make of the partitions."""

    partitions: Partitions
    steps: tuple[Step, ...] = ()

    def map(self, transform: Callable[[Part_co], Result]) -> "Partitioned[Result]":
        return Partitioned(self.partitions, (*self.steps, Step(transform)))

    def reduce(
        self, summarise: Callable[[Part_co], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        request = Request((*self.steps, Step(summarise)), Step(merge))
        (reply,) = served([request], self.partitions.serve)
        reply.remarks[-1].raise_error()
        for step, remarks in zip(request.steps, reply.remarks, strict=True):
            if not step.is_told:
                step.is_told = True
                remarks.tell()
        return reply.value

    def ask_each(self, ask: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return in_turns(ask, items, self.partitions.serve)


def partitioned_tables(frame: Any, names: Sequence[str]) -> Partitioned[Table]:
    """These columns of a Dask DataFrame, each of one kind in all the partitions."""
    declared = read_table(frame._meta, names)
    frame = only_columns(frame, names)
    tables = Partitioned[Any](Partitions(frame)).map(partial(read_table, names=names))
    kinds = {name: kind_of(column) for name, column in declared.columns.items()}
    if any(dtype == "object" for dtype in frame.dtypes):  # only the values tell what these are
        kinds |= tables.reduce(_kinds_present, lambda first, second: second | first)
    return tables.map(partial(_conformed, kinds))


def only_columns(frame: Any, names: Iterable[str]) -> Any:
    """Those of these columns that a Dask DataFrame has, so that it reads no others."""
    wanted = set(names)
    labelled = zip(frame.columns, column_names(frame), strict=True)
    chosen = [label for label, name in labelled if name in wanted]
    return frame[chosen or list(frame.columns[:1])]  # without a column it would lose its rows


def _kinds_present(table: Table) -> dict[str, Kind]:
    columns = table.columns.items()
    return {name: kind_of(column) for name, column in columns if not column.missing().all()}


def _conformed(kinds: Mapping[str, Kind], table: Table) -> Table:
    columns = {name: _as_kind(table[name], kind, name) for name, kind in kinds.items()}
    return Table(columns, table.n_rows)


def _as_kind(column: Column, kind: Kind, name: str) -> Column:
    found = kind_of(column)
    if found == kind:
        return column
    if column.missing().all():
        return conform(column, kind, name)
    held, expected = (" in ".join(filter(None, (k.holds, k.time_zone))) for k in (found, kind))
    raise SplinefitError(
        f"{name} holds {held} in a partition, but {expected} by its dtype or in another partition. "
        "Give it one type with .astype()."
    )
