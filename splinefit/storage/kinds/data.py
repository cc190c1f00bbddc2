"""Columns, tables and training rows."""

from typing import Any

import numpy as np

from splinefit.data.checks import Kind
from splinefit.data.columns import Dates, Labels, Logicals, Numbers, Table
from splinefit.data.source import InMemory, in_memory
from splinefit.designs.cross_tables import CrossTable
from splinefit.designs.marginals import Marginal
from splinefit.designs.training import Evaluated, Training
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_between, require_distinct, require_shapes
from splinefit.storage.scalars import require_zone
from splinefit.storage.schema import declare

COLUMN = e.one("numbers", "logicals", "dates", "labels", "matrix", "lagged numbers")
_ZONE = e.optional(e.TEXT)


def _check_zone(holder: Dates | Kind) -> None:
    require_zone(holder.time_zone)


def _check_labels(column: Labels) -> None:
    require_distinct(column.levels)
    require(column.codes.dtype.kind == "i", "the codes of a factor")
    require_between(column.codes, -1, len(column.levels) - 1, "the codes of a factor")


def _check_table(table: Table) -> None:
    require({*map(len, table.columns.values())} == {table.n_rows}, "the length of a table")


def _check_marginal(marginal: Marginal) -> None:
    require_shapes(marginal, {"n": len(marginal.values)}, counts="n")
    require(marginal.counts.min(initial=0) >= 0 and marginal.n_distinct >= 0, "a column's counts")


def _check_cross_table(table: CrossTable) -> None:
    arrays = [*table.factors.values(), *table.low.values(), *table.high.values()]
    shapes = {array.shape for array in arrays}
    require(table.factors and [len(shape) for shape in shapes] == [1], "a cross table's size")
    require(np.isfinite(arrays).all(), "a cross table's values")
    cells = np.array(list(table.factors.values()))
    require(np.unique(cells, axis=1).shape == cells.shape, "a cross table's cells")
    require(set(table.determined) <= table.low.keys() == table.high.keys(), "a cross table's names")


def _describe_rows(training: Training) -> dict[str, Any]:
    rows, kept_frame = in_memory(training.rows, "a file"), in_memory(training.frames, "a file")
    return {"table": rows.table, "frame": rows.frame, "kept": rows.kept, "kept_frame": kept_frame}


def _build_rows(saved: Any) -> Training:
    n_rows, n_kept = len(saved.kept), int(np.count_nonzero(saved.kept))
    require(n_rows == saved.table.n_rows == saved.frame.n_rows, "the kept rows")
    require(n_kept == saved.kept_frame.n_rows > 0, "the kept rows")
    rows = Evaluated(saved.table, saved.frame, saved.kept)
    return Training(InMemory(rows), InMemory(saved.kept_frame), n_kept, n_rows - n_kept)


declare("numbers", Numbers, values=e.floats("n"), exact=e.optional(e.integers("n")))
declare("logicals", Logicals, values=e.floats("n"))
declare("dates", Dates, values=e.floats("n"), time_zone=_ZONE, check=_check_zone)
declare(
    "labels",
    Labels,
    codes=e.integers("n"),
    levels=e.many(e.LEVEL),
    declared=e.FLAG,
    check=_check_labels,
)
declare(
    "column kind",
    Kind,
    holds=e.choice("numbers", "logicals", "dates", "labels"),
    time_zone=_ZONE,
    check=_check_zone,
)
declare("table", Table, columns=e.by_name(COLUMN), n_rows=e.WHOLE, check=_check_table)
declare(
    "marginal",
    Marginal,
    values=COLUMN,
    counts=e.integers("n"),
    n_distinct=e.WHOLE,
    check=_check_marginal,
)
declare(
    "cross table",
    CrossTable,
    factors=e.by_name(e.finite("n")),
    low=e.by_name(e.finite("n")),
    high=e.by_name(e.finite("n")),
    determined=e.many(e.TEXT),
    interchangeable=e.many(e.TEXT),
    check=_check_cross_table,
)
declare(
    "rows",
    Training,
    table=e.one("table"),
    frame=e.one("table"),
    kept=e.flags("n"),
    kept_frame=e.one("table"),
    describe=_describe_rows,
    build=_build_rows,
)
