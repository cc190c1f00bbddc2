"""A Dask DataFrame as a source: each pass is a map-reduce on the user's scheduler."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import pandas as pd

from splinefit.data.checks import Kind, conform, kind_of
from splinefit.data.columns import Column, Table
from splinefit.data.frames import column_names, read_table
from splinefit.data.shared_passes import map_sharing_passes, share_pass
from splinefit.data.source import Item, Part_co, Result, Source
from splinefit.data.tasks import (
    HoldsRows,
    Outcome,
    Reduction,
    Step,
    Task,
    merge_summaries,
    summarise,
    summarise_rows,
)
from splinefit.data.threads import one_blas_thread
from splinefit.errors import SplinefitError
from splinefit.progress import READING, progress
from splinefit.records import record

_FAN_IN = 4
"""Summaries merged by one task. Few, since a worker holds them all at once."""


class Partitions(HoldsRows):
    """The partitions of a Dask DataFrame. They are computed afresh in every pass."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __reduce__(self) -> tuple[Any, ...]:
        return Partitions, (self.frame,)

    @cached_property
    def _bag(self) -> Any:
        """Optimised once, so that every pass reads the chosen columns and no others."""
        from dask.bag import Bag

        optimised = self.frame.optimize()
        return Bag(dict(optimised.dask), optimised._name, optimised.npartitions)

    def run_pass(self, reductions: Sequence[Reduction]) -> list[Outcome]:
        from dask.base import get_scheduler

        merged = self._bag.reduction(
            Task(partial(summarise_rows, reductions)),
            Task(partial(merge_summaries, reductions)),
            split_every=_FAN_IN,
            name="splinefit",
        )
        # The bag's own compute() would choose processes, where the frame chooses threads.
        scheduler = get_scheduler(collections=[self.frame])  # type: ignore[no-untyped-call]
        # A scheduler's threads in this process share its BLAS.
        with progress(READING, "passes") as advance, one_blas_thread():
            (outcomes,) = scheduler(dict(merged.dask), [merged.key])
            advance()
        return outcomes or summarise(reductions, self.frame._meta)


@record
class Partitioned(Source[Part_co]):
    """The parts that `steps` make of the partitions."""

    partitions: Partitions
    steps: tuple[Step, ...] = ()

    def map(self, transform: Callable[[Part_co], Result]) -> "Partitioned[Result]":
        return Partitioned(self.partitions, (*self.steps, Step(transform)))

    def reduce(
        self, summarise: Callable[[Part_co], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        reduction = Reduction((*self.steps, Step(summarise)), Step(merge))
        (outcome,) = share_pass([reduction], self.partitions.run_pass)
        outcome.messages[-1].raise_error()
        for step, messages in zip(reduction.steps, outcome.messages, strict=True):
            if not step.is_reported:
                step.is_reported = True
                messages.issue()
        return outcome.value

    def ask_each(self, ask: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return map_sharing_passes(ask, items, self.partitions.run_pass)

    def specimen(self) -> Part_co:
        meta = _without_placeholders(self.partitions.frame._meta)
        outcome = reduce(Outcome.then, self.steps, Outcome(meta, ()))
        for messages in outcome.messages:
            messages.raise_error()
        return outcome.value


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


def _without_placeholders(meta: pd.DataFrame) -> pd.DataFrame:
    """Dask marks a Categorical whose categories it does not know with one of its own."""
    from dask.dataframe.utils import UNKNOWN_CATEGORIES

    emptied = {
        label: pd.CategoricalDtype(dtype.categories[:0], dtype.ordered)
        for label, dtype in meta.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and UNKNOWN_CATEGORIES in dtype.categories
    }
    return meta.astype(emptied)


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
