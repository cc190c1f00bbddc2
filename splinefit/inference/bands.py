"""How many standard errors wide a band is: at each point, or to hold a whole curve at once."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.bases.options import flag
from splinefit.errors import require_choice
from splinefit.fitting.model import FittedModel
from splinefit.fitting.shapes import shape_cone
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import (
    Columns,
    critical_value,
    critical_values,
    interval,
    require_level,
    row_weights,
    with_tests,
)
from splinefit.inference.satterthwaite import fewest_df, has_own_df, row_df
from splinefit.records import value_record

BANDS = ("pointwise", "simultaneous")

_MOST_DRAWS, _FEWEST_DRAWS = 10_000, 1_000
_WORK = 2e10
"""The multiplications that are spent on draws, unless even the fewest need more."""
_COST_OF_A_DRAW = 200
"""Of one normal number, in multiplications."""
_BATCH_CELLS = 2_000_000

Pieces = Callable[[], Iterable[Estimates]]
"""The points of a curve, some rows at a time, from the start at each call."""
Multipliers = Callable[[Estimates], Floats | float]
"""Of the standard errors of some rows."""


@value_record
class Band:
    """The interval that the user asked for."""

    level: float = 0.95
    kind: str = "pointwise"
    smoothing_uncertainty: bool = False

    def __post_init__(self) -> None:
        require_level(self.level)
        require_choice("band", self.kind, BANDS)
        flag("smoothing_uncertainty", self.smoothing_uncertainty)

    @property
    def label(self) -> str:
        """Such as "95% pointwise"."""
        extra = " unconditional" if self.smoothing_uncertainty else ""
        return f"{100 * self.level:.6g}% {self.kind}{extra}"

    def multiplier(self, df: float | None, pieces: Pieces) -> float:
        """Of the standard error. `df` are those of the scale, or None if it is known."""
        if self.kind == "pointwise":
            return critical_value(self.level, df)
        return _simultaneous(pieces, self.level, df)

    def multipliers(self, model: FittedModel, pieces: Pieces) -> Multipliers:
        """The same for any rows, by their own df. A whole curve has the fewest of its points'."""
        df = model.test_df
        if has_own_df(model):
            if self.kind == "pointwise":
                return lambda rows: critical_values(self.level, row_df(model, rows))
            df = fewest_df(model, pieces())
        multiplier = self.multiplier(df, pieces)
        return lambda rows: multiplier

    def around(self, model: FittedModel, found: Estimates, *, tested: bool = False) -> Columns:
        """The intervals of these estimates alone, and if they are `tested` their tests of zero."""
        multipliers = self.multipliers(model, lambda: [found])(found)
        columns = interval(found.values, found.std_errors(), multipliers)
        return with_tests(columns, row_df(model, found)) if tested else columns


def posterior_draws(
    model: FittedModel, estimates: Estimates, rng: np.random.Generator, size: int
) -> Floats:
    """A column a draw. One that lacks a term's shape moves to the nearest that has it, as the fit
    itself did (Lin and Dunson 2014, Biometrika 101, 303-317).
    """
    noise, group_noise = estimates.noise(rng, size)
    stretch = _scale_draws(rng, model.test_df, size)
    noise *= stretch
    if cone := shape_cone(model.design, model.likelihood):
        root = model.covariance.rows(cone.at)
        noise = cone.about(model.posterior.coefficients, root).nearest(noise)
    drawn = estimates.errors(noise, group_noise * stretch)
    drawn += estimates.values[:, None]
    return drawn


def _scale_draws(rng: np.random.Generator, df: float | None, size: int) -> Floats:
    """Factors that turn normal draws into Student's t, where the scale was estimated."""
    return np.ones(size) if df is None else np.sqrt(df / rng.chisquare(df, size))


def _simultaneous(pieces: Pieces, level: float, df: float | None) -> float:
    """A quantile of the largest standardised error (Ruppert, Wand and Carroll 2003, 6.5).

    The draws have a fixed seed. Their noise is cut off at the exact bounds: the pointwise value
    below, and Bonferroni's and Scheffé's above.
    """
    pointwise = critical_value(level, df)
    axes, n_rows, n_groups, work = _survey(pieces)
    if n_rows <= 1 or not np.isfinite(pointwise):
        return pointwise
    size = int(np.clip(_WORK / work, _FEWEST_DRAWS, _MOST_DRAWS))
    batch = max(_BATCH_CELLS // (min(n_rows, 20_000) + n_groups + axes.shape[1]), 1)
    largest = np.zeros(size)
    for piece in map(_standardised, pieces()):
        rng, piece = np.random.default_rng(0), replace(piece, root=piece.root @ axes)
        for start in range(0, size, batch):
            so_far = largest[start : start + batch]
            errors = piece.errors(*piece.noise(rng, len(so_far)))
            np.maximum(so_far, np.abs(errors, out=errors).max(axis=0, initial=0), out=so_far)
    drawn = np.quantile(largest * _scale_draws(np.random.default_rng(1), df, size), level)
    rank = axes.shape[1] + n_groups
    squared = (
        special.chdtri(rank, 1 - level) if df is None else rank * special.fdtri(rank, df, level)
    )
    bound = min(critical_value(1 - (1 - level) / n_rows, df), np.sqrt(squared))
    return float(max(pointwise, min(drawn, bound)))


def _survey(pieces: Pieces) -> tuple[Floats, int, int, float]:
    """The principal axes of the errors, the numbers of rows and groups, and the work of a draw.

    Along these axes, the draws do not depend on how the model is parameterised.
    """
    cross, lean, waiting = np.zeros(()), np.zeros(()), []
    n_rows = n_groups = n_pieces = 0
    for piece in map(_standardised, pieces()):
        lean = lean + np.sqrt(np.arange(1.0, len(piece.root) + 1)) @ piece.root
        n_rows, n_pieces = n_rows + len(piece.root), n_pieces + 1
        n_groups = 0 if piece.groups is None else len(piece.groups.common)
        waiting.append(piece.root)
        if n_rows >= len(lean):
            cross, waiting = sum((root.T @ root for root in waiting), cross), []
    if waiting:  # fewer rows than columns, of which crossed factors make thousands
        vectors, sizes, _ = np.linalg.svd(np.vstack(waiting).T, full_matrices=False)
        values, vectors = sizes[::-1] ** 2, vectors[:, ::-1]
    else:
        values, vectors = np.linalg.eigh(cross)
    axes = vectors[:, values > 1e-7][:, ::-1]
    axes = axes * np.where(lean @ axes < 0, -1, 1)
    work = n_rows * (axes.shape[1] + 10) + _COST_OF_A_DRAW * n_pieces * n_groups
    return axes, n_rows, n_groups, work


def _standardised(estimates: Estimates) -> Estimates:
    """The rows that have an error, each divided by it."""
    errors = estimates.std_errors()
    rows = np.flatnonzero(errors > 0)
    return estimates.combined(row_weights(rows[None], 1 / errors[None, rows], len(errors)))
