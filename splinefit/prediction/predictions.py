"""The linear predictor of any rows, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.compiled import LOADING
from splinefit.data.chunks import chunk_rows, each, split
from splinefit.data.columns import Column, Table
from splinefit.data.frames import to_pandas
from splinefit.data.matrices import every_number
from splinefit.designs.design import Design, Predictor
from splinefit.designs.marginals import like
from splinefit.errors import counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates, linearised, term_estimates, term_sum
from splinefit.terms.parts import is_large
from splinefit.terms.variables import Variable, columns_of, make_frame


def new_frame(design: Design, data: object, variables: Sequence[Variable]) -> Table:
    """`variables` of new data, with a warning if any lie beyond the training range."""
    table = design.read(data, columns_of(variables))
    frame = make_frame(variables, table)  # first, so that rows which are refused do not also warn
    warn_of_extrapolation(design, table)
    return frame


def warn_of_extrapolation(design: Design, table: Table) -> None:
    findings = []
    for name in (name for name in table.columns if name in design.ranges):
        (low, high), values = design.ranges[name], every_number(table[name], name)
        slack = 1e-6 * (high - low)  # an end may come back in single precision
        if np.count_nonzero(is_beyond := (values < low - slack) | (values > high + slack)):
            count = int(is_beyond.any(axis=1).sum())
            findings.append(
                f"{name} ({range_text(table[name], low, high)}) in {counted(count, 'row')}"
            )
    if findings:
        warn(
            f"Beyond the training range: {'; '.join(findings)}. The curve there is the basis's "
            "extension, which the data do not support."
        )


def range_text(column: Column, low: float, high: float) -> str:
    """As numbers or dates, whichever the `column` holds."""
    ends = to_pandas(like(column, [low, high]))
    return " to ".join(f"{end:.6g}" if isinstance(end, float) else str(end) for end in ends)


def linear_predictor(model: FittedModel, frame: Table, predictor: Predictor) -> Floats:
    """With the offset, and NaN where `frame` has a missing value."""
    if predictor.quantity is not None:
        parts = model.design.separated(predictor)
        return predictor.quantity.linked(linear_predictors(model, frame, parts))

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        return [term_sum(model, predictor.all_terms, chunk, large=large) + predictor.offset(chunk)]

    return by_chunks(model, frame, of_chunk, 1)[0]


def linear_predictors(model: FittedModel, frame: Table, predictors: Iterable[Predictor]) -> Floats:
    """A row for each."""
    return np.array([linear_predictor(model, frame, own) for own in predictors])


def link_estimates(
    model: FittedModel, predictor: Predictor, frame: Table, *, large: bool = False
) -> Estimates:
    """The linear predictor of complete rows, with the offset."""
    if predictor.quantity is not None:
        parts = model.design.separated(predictor)
        found = [link_estimates(model, own, frame, large=large) for own in parts]
        return linearised(model, predictor.quantity, found)
    estimates = term_estimates(model, predictor.all_terms, frame, large=large)
    return replace(estimates, values=estimates.values + predictor.offset(frame))


def complete_chunks(model: FittedModel, *tables: Table) -> Iterator[Table]:
    for table in tables:
        for chunk in split(table, chunk_rows(2 * model.design.n_corner)):
            yield chunk.take(chunk.complete())


def by_chunks(
    model: FittedModel, frame: Table, compute: Callable[[Table, bool], Iterable[Floats]], count: int
) -> Floats:
    """`count` values for each row, from `compute`, which sees complete rows only."""
    large = is_large(frame.n_rows, model.design.n_corner)
    LOADING.expect(frame.n_rows * model.design.n_corner)
    rows = chunk_rows(2 * model.design.n_corner)

    def of_chunk(chunk: Table) -> Floats:
        found, complete = np.full((count, chunk.n_rows), np.nan), chunk.complete()
        is_whole = np.count_nonzero(complete) == chunk.n_rows
        computed = compute(chunk if is_whole else chunk.take(complete), large)
        for i, values in zip(range(count), computed, strict=True):
            found[i, slice(None) if is_whole else complete] = values
        return found

    if frame.n_rows <= rows:
        return of_chunk(frame)
    results = np.empty((count, frame.n_rows))
    for i, found in enumerate(each(of_chunk, split(frame, rows))):
        results[:, i * rows : (i + 1) * rows] = found
    return results
