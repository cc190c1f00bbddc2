"""A linear smoother as an object of study."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api.arguments import number, public
from splinefit.api.inputs import table_at
from splinefit.api.tables import tidy_table
from splinefit.arrays import Integers
from splinefit.bases.options import is_number, require_lam
from splinefit.data.columns import Labels, Table
from splinefit.data.frames import to_pandas
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.terms.variables import columns_of, make_frame

if TYPE_CHECKING:
    from splinefit.prediction import LinearMap


@dataclass(frozen=True, eq=False, repr=False)
class Smoother:
    """The linear map S from a response to its fitted values. A fit's ``smoother`` makes it.

    Its rows are those that the fit used: complete, and of positive weight. Where a fit iterates, S
    is the last step, which maps the working response to the linear predictor, both less any offset.
    """

    _map: LinearMap
    _index: pd.Index[Any] | None
    """Of the training data, dropped rows included."""

    @property
    def df(self) -> float:
        """The trace of S."""
        return self._map.df

    @property
    def lam(self) -> float:
        """The fit's smoothing parameter, or NaN for local regression, which has none.

        For a model with several penalties, lam here is a factor on all of them, so this is 1.
        """
        return self._map.lam

    @public
    def matrix(self) -> pd.DataFrame:
        """S itself, for at most 5,000 rows.

        Returns
        -------
        pandas.DataFrame
            Its rows and its columns have the labels of the data's rows.
        """
        rows = self._map.rows
        prediction.require_cells(
            rows.frame.n_rows, rows.frame.n_rows, "Use kernels(at) for some of its rows."
        )
        labels = rows.positions if self._index is None else self._index[rows.positions]
        return pd.DataFrame(self._map.kernels(rows.frame), labels, labels, copy=False)

    @public
    def kernels(self, at: Any) -> pd.DataFrame:
        """The equivalent kernels: the weight that the fit at a point gives to each row's response.

        Parameters
        ----------
        at : sequence, DataFrame or dict of columns
            The points. A sequence will do if there is one predictor.

        Returns
        -------
        pandas.DataFrame
            For each point and training row: the row's predictors, ``target`` and ``kernel``,
            indexed by the row's label. With one predictor, ``target`` is the point, and
            `splinefit.plot` draws the table. With several, it is its position among those given.
        """
        rows = self._map.rows
        with collecting_notes():
            points, _ = table_at(rows.design, at)
            frame = make_frame(variables_of(rows.design.all_terms), points)
            if not (frame.n_rows and frame.complete().all()):
                raise SplinefitError("at= must have some points, and no missing value.")
            prediction.require_cells(frame.n_rows, rows.frame.n_rows, "Ask for fewer points.")
        which = np.repeat(np.arange(frame.n_rows), rows.frame.n_rows)
        columns = list(points.columns.values())
        results = {
            "target": to_pandas(columns[0].take(which)) if len(columns) == 1 else which,
            "kernel": self._map.kernels(frame)[:, self._order()].ravel(),
        }
        return self._curves(results, frame.n_rows)

    @public
    def eigenvalues(self) -> pd.DataFrame:
        """The eigenvalues of S that a finite lam leaves above zero. `splinefit.plot` draws them.

        Returns
        -------
        pandas.DataFrame
            For each ``component``, from the smoothest: its ``roughness`` d, which is the penalty on
            its eigenvector and is free of lam, and its ``shrinkage``, 1 / (1 + lam d).
        """
        spectrum = self._map.spectrum
        table = pd.DataFrame(
            {
                "component": np.arange(1, len(spectrum.roughness) + 1),
                "roughness": spectrum.roughness,
                "shrinkage": spectrum.shrinkage(self.lam),
            }
        )
        return plots.Recipe("path", ["component"], "shrinkage", y="shrinkage").attach(table)

    @public
    def eigenvectors(self, count: int = 6) -> pd.DataFrame:
        """The smoothest vectors of the Demmler-Reinsch basis, which do not depend on lam.

        They are orthonormal in the weights, and not negative at the greatest x.

        Parameters
        ----------
        count : int, default 6
            How many, at most.

        Returns
        -------
        pandas.DataFrame
            For each vector and training row: the row's predictors, ``component`` and
            ``eigenvector``, indexed by the row's label. With one predictor, `splinefit.plot` draws
            the table.
        """
        if not (is_number(count) and count >= 1 and count % 1 == 0):
            raise SplinefitError(f"count must be a whole number above 0, not {count!r}.")
        spectrum, order = self._map.spectrum, self._order()
        count = min(int(count), len(spectrum.roughness))
        prediction.require_cells(count, len(order), "Ask for fewer vectors.")
        vectors = spectrum.leading(count)[order]
        results = {
            "component": np.repeat(np.arange(1, count + 1), len(order)),
            "eigenvector": (vectors * np.where(vectors[-1] < 0, -1, 1)).T.ravel(),
        }
        return self._curves(results, count)

    @public
    def df_at(self, lam: float) -> float:
        """The trace that S would have with this smoothing parameter and the same weights."""
        lam = number("lam", lam)
        require_lam(lam)
        return self._map.df_at(lam)

    @public
    def lam_at(self, df: float) -> float:
        """The smoothing parameter that would give S this trace: the inverse of `df_at`."""
        return self._map.lam_at(number("df", df))

    @public
    def df_path(self) -> pd.DataFrame:
        """How df falls as the smoothing grows. `splinefit.plot` draws it.

        Returns
        -------
        pandas.DataFrame
            ``lam``, or ``span`` for local regression, and ``df``.
        """
        table = pd.DataFrame(self._map.df_path())
        return plots.Recipe("path", [table.columns[0]], "df", y="df", log_x=True).attach(table)

    def _predictors(self) -> Table:
        rows = self._map.rows
        names = columns_of(variables_of(rows.design.all_terms))
        return rows.table.only(names)

    def _order(self) -> Integers:
        """The rows by their predictors' values."""
        shown = self._predictors()
        keys = [c.codes if isinstance(c, Labels) else c.values for c in shown.columns.values()]
        return np.lexsort([np.arange(shown.n_rows), *keys[::-1]])

    def _curves(self, results: Mapping[str, Any], count: int) -> pd.DataFrame:
        """`count` runs of the ordered rows. `results` tell the runs apart, then give the values."""
        shown, order = self._predictors(), np.tile(self._order(), count)
        positions = self._map.rows.positions[order]
        labels = pd.Index(positions) if self._index is None else self._index[positions]
        table = tidy_table(shown.take(order), results, labels)
        if len(shown.columns) != 1:
            return table
        x, by, y = table.columns
        return plots.Recipe("effect", [x], y, y=y, by=[by], reference=0.0).attach(table)

    def __repr__(self) -> str:
        return f"<Smoother of {self._map.rows.frame.n_rows:,} rows, df {self.df:.2f}>"
