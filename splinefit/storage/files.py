"""Writing a model to a file and reading it again."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from splinefit.data.source import in_memory
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.prediction.survival.hazards import baseline_of, has_times
from splinefit.storage import format_1
from splinefit.storage.archive import FORMAT, read_archive, write_archive
from splinefit.storage.faults import DamageError, RefusalError, require
from splinefit.storage.kinds.indexes import describe_index
from splinefit.storage.kinds.models import Model, describe_model
from splinefit.storage.own_code import find_code, number_namesakes, trials_of
from splinefit.storage.records import Record, from_json, to_json
from splinefit.storage.schema import built, description_of, validate

_ROWS = "saving them with rows=True"


def write_model(
    path: object, model: Model, index: "pd.Index[Any] | None", *, rows: bool, has_labels: bool
) -> None:
    target = _as_path(path)
    if rows:
        in_memory(_training(model).rows, _ROWS)
    else:
        if isinstance(model, FittedModel):
            baseline = baseline_of(model) if has_times(model) else None
            model = replace(model, kept_cross_tables=model.cross_tables, kept_baseline=baseline)
        model, index = replace(model, training=None, kept_marginals=model.marginals), None
    variables = (*model.design.variables, *model.response.variables)
    trials = tuple(trials_of(variables, model.marginals, model.design.kinds))
    try:
        labels = None if index is None else describe_index(index)
        contents = Record(
            "contents",
            model=describe_model(model),
            index=labels,
            has_own_index=has_labels or not rows,
            trials=trials,
        )
        number_namesakes(records := description_of(contents))
        objects, arrays = to_json(records)
        _contents(records)  # so that nothing is written that could not be read
        write_archive(target, {"format": FORMAT, "records": objects}, arrays)
    except RefusalError as error:
        raise SplinefitError(f"The model cannot be saved. {error}") from None
    except DamageError as error:
        raise SplinefitError(f"The model cannot be saved: {error}. Please report this.") from error


def read_model(
    path: object, context: Mapping[str, object]
) -> "tuple[Model, pd.Index[Any] | None, bool]":
    """The model, the index of any rows, and whether that was the data's own."""
    source = _as_path(path)
    if source.exists() and not source.is_file():
        raise SplinefitError(f"{str(source)!r} is not a file. Give one that a fit's save() wrote.")
    with source.open("rb") as file, _reading(source):
        document, arrays = read_archive(file)
        records = from_json(document["records"], arrays)
        if document["format"] == 1:
            records = description_of(format_1.upgraded(records))
        contents = _contents(records, context)
        for trial in contents.trials:
            trial.repeat()
        return contents.model, contents.index, contents.has_own_index


def _contents(records: list[Record], context: Mapping[str, object] | None = None) -> Any:
    """With no `context`, the records have the user's code already."""
    for record in records:
        validate(record)
    require(records[-1].kind == "contents", "its last record")
    if context is not None:
        find_code(records, context)
    contents = built(records)
    require((contents.index is None) == (contents.model.training is None), "the index")
    if contents.index is not None:
        rows = _training(contents.model)
        require(len(contents.index) == rows.n_kept + rows.n_dropped, "the length of the index")
    return contents


def _training(model: Model) -> Training:
    rows = model.rows_for(_ROWS)
    return rows if isinstance(rows, Training) else rows.observed.training


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SplinefitError(
            f"path must be a file's name, such as 'model.splinefit', not {type(path).__name__}."
        )
    return Path(path).expanduser()


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    """A file may hold anything, and the parsers that it meets have no list of their errors."""
    start = f"{str(path)!r} cannot be loaded."
    try:
        with np.errstate(all="ignore"):
            yield
    except RefusalError as error:
        raise SplinefitError(f"{start} {error}") from None
    except MemoryError:
        raise SplinefitError(f"{start} There is not enough memory for it.") from None
    except Exception as error:
        cause = error if isinstance(error, DamageError) else f"{type(error).__name__}: {error}"
        raise SplinefitError(
            f"{start} It is damaged or incomplete ({cause!s:.200}). Use another copy, or fit and "
            "save the model again."
        ) from error
