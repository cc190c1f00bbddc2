"""Columns, tables and training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from splinefit.data.checks import Kind
from splinefit.data.columns import Dates, Labels, Logicals, Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.learn import Training
from splinefit.designs.marginals import Marginal
from splinefit.designs.training import Evaluated
from splinefit.storage.faults import require, require_between, require_shapes
from splinefit.storage.scalars import require_zone

Checks = dict[type, Callable[[Any], None]]


def _dates(column: Dates) -> None:
    require_shapes(column, values="n")
    require_zone(column.time_zone)


def _labels(column: Labels) -> None:
    require_shapes(column, codes="n")
    require(column.codes.dtype.kind == "i", "the codes of a factor")
    require_between(column.codes, -1, len(column.levels) - 1, "the codes of a factor")


def _table(table: Table) -> None:
    require({*map(len, table.columns.values())} == {table.n_rows}, "the length of a table")


def _evaluated(rows: Evaluated) -> None:
    require(rows.kept.shape == (rows.table.n_rows,) == (rows.frame.n_rows,), "the kept rows")


def _training(training: Training) -> None:
    kept, frame = in_memory(training.rows, "a file").kept, in_memory(training.frames, "a file")
    require(np.count_nonzero(kept) == frame.n_rows == training.n_kept > 0, "the kept rows")
    require(len(kept) == training.n_kept + training.n_dropped, "the dropped rows")


def _marginal(marginal: Marginal) -> None:
    require_shapes(marginal, {"n": len(marginal.values)}, counts="n")
    require(marginal.counts.min(initial=0) >= 0 and marginal.n_distinct >= 0, "a column's counts")


CHECKS: Checks = {
    Numbers: lambda column: require_shapes(column, values="n", exact="n"),
    Logicals: lambda column: require_shapes(column, values="n"),
    Dates: _dates,
    Labels: _labels,
    Kind: lambda kind: require_zone(kind.time_zone),
    Table: _table,
    Evaluated: _evaluated,
    Training: _training,
    Marginal: _marginal,
}
