"""Each kind of fit as a linear map from a response to fitted values, on the rows that count."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Table
from splinefit.data.source import in_memory
from splinefit.designs.design import Design
from splinefit.designs.response import weights_of
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.fitting.model import FittedModel
from splinefit.prediction.residuals import working_weights
from splinefit.prediction.smoothers.model import SmoothedModel, points_in
from splinefit.prediction.smoothers.smooths import LoessSmooth, SplineSmooth, loess_kernels
from splinefit.prediction.smoothers.spectrum import Spectrum
from splinefit.records import record
from splinefit.smoothers.loess import LoessSmoother
from splinefit.smoothers.loess.neighbourhoods import distinct, fewest_neighbours
from splinefit.smoothers.spline.roughness import unit_roughness_basis
from splinefit.smoothers.spline.search import lam_with_df

MOST_CELLS = 25_000_000
"""Of a smoother matrix, a set of kernels, or the model matrix behind them."""
MOST_EIGENVECTORS = 2_500
_PATH_POINTS = 40


class LinearMap(Protocol):
    @property
    def rows(self) -> "CountedRows": ...

    @property
    def df(self) -> float:
        """The trace."""

    @property
    def lam(self) -> float: ...

    @property
    def spectrum(self) -> Spectrum: ...

    def kernels(self, frame: Table) -> Floats:
        """A row for each of `frame`, with the weight that its fit gives to each response."""

    def df_at(self, lam: float) -> float: ...

    def lam_at(self, df: float) -> float: ...

    def df_path(self) -> Mapping[str, Floats]:
        """The smoothing parameter, by its name, and then ``df``."""


@record
class CountedRows:
    """The training rows of positive weight. `among_kept` marks them among those that were kept."""

    design: Design
    training: Training
    among_kept: Booleans
    weights: Floats
    """Their final working weights."""

    @classmethod
    def of(cls, design: Design, training: Training, working_weights: Floats) -> "CountedRows":
        counts = weights_of(in_memory(training.frames, "the smoother")) > 0
        return cls(design, training, counts, working_weights[counts])

    @classmethod
    def of_smoother(cls, model: SmoothedModel[Any]) -> "CountedRows":
        rows = model.rows_for("the smoother")
        return cls.of(model.design, rows.observed.training, rows.results.weights)

    @cached_property
    def positions(self) -> Integers:
        """In the user's data."""
        return np.flatnonzero(in_memory(self.training.rows, "the smoother").kept)[self.among_kept]

    @cached_property
    def frame(self) -> Table:
        return in_memory(self.training.frames, "the smoother").take(self.among_kept)

    @cached_property
    def table(self) -> Table:
        return in_memory(self.training.rows, "the smoother").table.take(self.positions)


def require_cells(n_rows: int, n_columns: int, remedy: str) -> None:
    if n_rows * n_columns > MOST_CELLS:
        raise SplinefitError(
            f"This needs a matrix of {n_rows:,} by {n_columns:,}, past the limit of "
            f"{MOST_CELLS:,} entries. {remedy}"
        )


def _lam_path(smoother: LinearMap, least: float, most: float) -> Mapping[str, Floats]:
    """Even steps in log lam, from almost `least` df to almost `most`."""
    ends = [smoother.lam_at(df) for df in (most - 0.01 * (most - least), least + 0.01)]
    lams = np.geomspace(ends[0], ends[1], _PATH_POINTS)
    return {"lam": lams, "df": np.array([smoother.df_at(lam) for lam in lams])}


@record
class SplineMap:
    smooth: SplineSmooth
    rows: CountedRows

    @classmethod
    def of(cls, model: SmoothedModel[SplineSmooth]) -> "SplineMap":
        return cls(model.smooth, CountedRows.of_smoother(model))

    @property
    def df(self) -> float:
        return self.smooth.df

    @property
    def lam(self) -> float:
        return self.smooth.posterior.lam

    @cached_property
    def spectrum(self) -> Spectrum:
        knots = self.smooth.posterior.knots
        if len(knots) > MOST_EIGENVECTORS:
            raise SplinefitError(
                f"Eigenvectors are limited to {MOST_EIGENVECTORS:,} distinct x, and there are "
                f"{len(knots):,}. Round x, or study a fit to a sample of the rows."
            )
        lines = np.vander(knots.x - knots.x[0], 2, increasing=True)
        at_knots = Spectrum.of(lines, unit_roughness_basis(knots.x), knots.weights)
        return Spectrum(at_knots.vectors, at_knots.roughness, self._knot_of_row)

    def kernels(self, frame: Table) -> Floats:
        at, position = np.unique(points_in(self.rows.design, frame)[:, 0], return_inverse=True)
        at_knots = self.smooth.posterior.kernels(at)
        return at_knots[np.ix_(position, self._knot_of_row)] * self.rows.weights

    def df_at(self, lam: float) -> float:
        return self.smooth.posterior.knots.df(lam)

    def lam_at(self, df: float) -> float:
        knots = self.smooth.posterior.knots
        return lam_with_df(df, knots, knots.df)

    def df_path(self) -> Mapping[str, Floats]:
        return _lam_path(self, 2, len(self.smooth.posterior.knots))

    @cached_property
    def _knot_of_row(self) -> Integers:
        x = points_in(self.rows.design, self.rows.frame)[:, 0]
        return np.searchsorted(self.smooth.posterior.knots.x, x)


@record
class LoessMap:
    smooth: LoessSmooth
    rows: CountedRows

    @classmethod
    def of(cls, model: SmoothedModel[LoessSmooth]) -> "LoessMap":
        return cls(model.smooth, CountedRows.of_smoother(model))

    @cached_property
    def df(self) -> float:
        return self._df_with(self.smooth.curve.hoods.span) if self.smooth.robust else self.smooth.df

    @property
    def lam(self) -> float:
        return math.nan

    @property
    def spectrum(self) -> Spectrum:
        raise SplinefitError(
            "Local regression has no penalty and its matrix is not symmetric, so it has no "
            "Demmler-Reinsch basis. Study numpy.linalg.svd(smoother.matrix()) instead."
        )

    def kernels(self, frame: Table) -> Floats:
        at, position = distinct(points_in(self.rows.design, frame))
        at_points = loess_kernels(self.smooth.curve, at)
        point_of_row = self._point_of_kept[self.rows.among_kept]
        return at_points[np.ix_(position, point_of_row)] * self.rows.weights

    def df_at(self, lam: float) -> float:
        raise self._no_lam()

    def lam_at(self, df: float) -> float:
        raise self._no_lam()

    def df_path(self) -> Mapping[str, Floats]:
        hoods = self.smooth.curve.hoods
        narrowest = max(2 * fewest_neighbours(hoods.points, hoods.degree) / hoods.rows, 0.05)
        spans = np.geomspace(min(narrowest, hoods.span), max(2, hoods.span), _PATH_POINTS // 2)
        return {"span": spans, "df": np.array([self._df_with(span) for span in spans])}

    def _df_with(self, span: float) -> float:
        hoods, weights = self.smooth.curve.hoods, np.zeros(len(self.rows.among_kept))
        weights[self.rows.among_kept] = self.rows.weights
        with collecting_notes(warn=False):
            return LoessSmoother(
                hoods.points, self._point_of_kept, weights, span=span, degree=hoods.degree
            ).trace

    @cached_property
    def _point_of_kept(self) -> Integers:
        x = points_in(self.rows.design, in_memory(self.rows.training.frames, "the smoother"))
        return distinct(self.smooth.curve.hoods.points.placed(x))[1]

    @staticmethod
    def _no_lam() -> SplinefitError:
        return SplinefitError("Local regression has a span and no lam. df_path() relates it to df.")


@record
class ModelMap:
    """A GAM's influence matrix, X (X'WX + P)^-1 X'W."""

    model: FittedModel
    rows: CountedRows

    @classmethod
    def of(cls, model: FittedModel) -> "ModelMap":
        if model.is_backfitted:
            raise SplinefitError(
                "A model with lo() terms is fitted by backfitting, which never forms its smoother. "
                "Study that of loess() for each term."
            )
        if model.likelihood.couples_rows:
            raise SplinefitError(
                "A model that compares its rows in sets has no smoother matrix of them. Use edf or "
                "leverage."
            )
        if model.has_classes:
            raise SplinefitError("Classes are not numbers to smooth. Use edf or leverage.")
        if model.has_shapes:
            raise SplinefitError("A fit with shape= is no linear smoother. Study one without it.")
        if len(model.design.predictors) > 1:
            raise SplinefitError(
                "A model of several parameters is no linear smoother. Fit the mean alone, with "
                "weights= for a spread that changes."
            )
        if model.correlation is not None:
            raise SplinefitError(
                "The study of a smoother takes its rows to be independent, and this fit has "
                "correlation=. Use leverage, or study refit(correlation=None)."
            )
        training = model.rows_for("the smoother")
        frame = in_memory(training.frames, "the smoother")
        require_cells(frame.n_rows, model.design.size, "Study a fit to a sample of the rows.")
        return cls(model, CountedRows.of(model.design, training, working_weights(model, frame)))

    @cached_property
    def df(self) -> float:
        return float(np.einsum("ij,ji->", self._columns.T, self._solved))

    @property
    def lam(self) -> float:
        """With several penalties, a factor on all of them."""
        lams = self.model.posterior.penalty_parameters
        return 1.0 if len(lams) > 1 else float(lams.sum())

    @cached_property
    def spectrum(self) -> Spectrum:
        found = self.model.posterior
        penalty, turn = found.penalty.eigen()
        if len(found.penalty_parameters) == 1:
            penalty = found.penalties.roughness[0]
        free, held = (found.active & chosen for chosen in (penalty == 0, penalty > 0))
        X = (turn.T @ (found.whitening.T @ self._columns)).T
        weights = np.maximum(self.rows.weights, np.finfo(float).tiny)
        return Spectrum.of(X[:, free], X[:, held] / np.sqrt(penalty[held]), weights)

    def kernels(self, frame: Table) -> Floats:
        require_cells(frame.n_rows, self.model.design.size, "Ask for fewer points.")
        return self._columns_of(frame).T @ self._solved

    def df_at(self, lam: float) -> float:
        return self._penalized_spectrum().df_at(lam)

    def lam_at(self, df: float) -> float:
        return self._penalized_spectrum().lam_at(df)

    def df_path(self) -> Mapping[str, Floats]:
        return _lam_path(self, self.df_at(math.inf), self.df_at(0))

    def _penalized_spectrum(self) -> Spectrum:
        if not self.spectrum.roughness.any():
            raise SplinefitError(
                f"No penalty acts on this model, so its df is {self.df:.6g} whatever lam is. Its "
                "smoother is a projection."
            )
        return self.spectrum

    def _columns_of(self, frame: Table) -> Floats:
        return np.vstack([term.columns(frame) for term in self.model.design.all_terms])

    @cached_property
    def _columns(self) -> Floats:
        return self._columns_of(self.rows.frame)

    @cached_property
    def _solved(self) -> Floats:
        """The map from a response to the coefficients."""
        return self.model.posterior.inverse_root.square_times(self._columns * self.rows.weights)
