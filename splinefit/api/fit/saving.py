"""A fit in a file."""

import importlib.util
import os
import pickle
from dataclasses import replace
from typing import Any

import pandas as pd

from splinefit import storage
from splinefit.api.arguments import public
from splinefit.bases.options import flag
from splinefit.fitting.model import FittedModel


class Saveable:
    """For every kind of fit."""

    _model: Any
    _index: "pd.Index[Any] | None"
    _has_labels: bool = True

    @public
    def save(self, path: str | os.PathLike[str], *, rows: bool = False) -> None:
        """Write the fit to one file, which `splinefit.load` opens in this and every later release.

        The file holds JSON and arrays, and no code. An earlier file is replaced only once the new
        one is whole.

        Parameters
        ----------
        path : str or path
            Any name will do. ``.splinefit`` is the usual ending.
        rows : bool, default False
            Keep the training rows and their index too, which residuals, checks and refitting need.
            Without them a file still holds some data values, such as knots and levels.
        """
        rows = flag("rows", rows)
        storage.write_model(path, self._model, self._index, rows=rows, has_labels=self._has_labels)

    def __reduce__(self) -> tuple[Any, ...]:
        """Rows with no index are in Dask, behind closures that only its own pickler can write."""
        model = self._model
        if isinstance(model, FittedModel):
            model = replace(model, posterior=replace(model.posterior))  # without its caches
        if model.training is None or self._index is not None:
            return type(self), (model, self._index), {"_has_labels": self._has_labels}
        import cloudpickle  # type: ignore[import-untyped]

        return _unpickled, (type(self), cloudpickle.dumps(model))


def _unpickled(kind: type, model: bytes) -> object:
    """This is the one way to need Dask without having it: a Dask DataFrame brings its own."""
    if importlib.util.find_spec("dask") is None:
        raise ModuleNotFoundError(
            "This fit was pickled with its rows in Dask, which is the extra 'dask'. In splinefit's "
            'source folder, run: pip install ".[dask]". A file from save() needs no extra.',
            name="dask",
        )
    return kind(pickle.loads(model), None)
