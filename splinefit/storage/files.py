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
from splinefit.designs.learn import Training
from splinefit.errors import SplinefitError
from splinefit.storage.archive import read_archive, write_archive
from splinefit.storage.documents import from_records, to_records
from splinefit.storage.faults import DamageError, RefusalError, require
from splinefit.storage.indexes import saved_index
from splinefit.storage.migrations import current_format, migrate
from splinefit.storage.own_code import trials_of
from splinefit.storage.records import Contents, Model

_ROWS = "saving them with rows=True"


def write_model(path: object, model: Model, index: "pd.Index[Any] | None", *, rows: bool) -> None:
    target = _as_path(path)
    if rows:
        in_memory(_training(model).rows, _ROWS)
    else:
        model, index = replace(model, training=None, kept_profiles=model.marginals), None
    variables = (*model.design.variables, *model.response.variables)
    trials = tuple(trials_of(variables, model.marginals, model.design.kinds))
    try:
        contents = Contents(model, None if index is None else saved_index(index), trials)
        records, arrays = to_records(contents)
        write_archive(target, {"format": current_format(), "records": records}, arrays)
    except RefusalError as error:
        raise SplinefitError(f"The model cannot be saved. {error}") from None
    except DamageError as error:
        raise SplinefitError(f"The model cannot be saved: {error}. Please report this.") from error


def read_model(path: object, context: Mapping[str, object]) -> "tuple[Model, pd.Index[Any] | None]":
    source = _as_path(path)
    if source.exists() and not source.is_file():
        raise SplinefitError(f"{str(source)!r} is not a file. Give one that a fit's save() wrote.")
    with source.open("rb") as file, _reading(source):
        document, arrays = read_archive(file)
        migrate(document, arrays)
        contents = from_records(document["records"], arrays, context)
        for trial in contents.trials:
            trial.repeat()
        return contents.model, _index_of(contents)


def _index_of(contents: Contents) -> "pd.Index[Any] | None":
    require((contents.index is None) == (contents.model.training is None), "the index")
    if contents.index is None:
        return None
    index, training = contents.index.index(), _training(contents.model)
    require(len(index) == training.n_kept + training.n_dropped, "the length of the index")
    return index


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
