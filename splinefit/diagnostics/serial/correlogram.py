"""The correlation of residuals at each lag, less what fitting alone would cause."""

import math

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows, each
from splinefit.diagnostics.rows import FittedRows
from splinefit.diagnostics.serial.series import MOST_LAGS, Series
from splinefit.inference.estimates import Estimates
from splinefit.linalg import row_dots, sums_by
from splinefit.records import record

_MOST_ROWS = 100_000
"""Ample to see a correlation that matters."""
_LONGEST_RUN = 10_000
_LEAST_PAIRS = 15


@record
class Correlogram:
    """Over the pairs of rows at each lag from 1, sums of what should have mean zero."""

    series: Series
    products: Floats
    squares: Floats
    """Of the products. They estimate the variance of the sum, whatever the rows' variances."""
    sizes: Floats
    """What the products would sum to if the correlation were 1."""
    total_size: float
    """The same at lag 0."""
    counts: Floats

    @property
    def n_lags(self) -> int:
        return len(self.products)

    @property
    def correlations(self) -> Floats:
        return np.clip(self.products / np.maximum(self.sizes, 1e-300), -1, 1)

    @property
    def std_errors(self) -> Floats:
        """If the rows are independent."""
        return np.sqrt(self.squares) / np.maximum(self.sizes, 1e-300)

    @property
    def scores(self) -> Floats:
        """Standard normal if the rows are independent."""
        return self.products / np.maximum(np.sqrt(self.squares), 1e-300)

    def inflation(self, n_lags: int) -> tuple[float, float]:
        """The factor by which the first lags raise the variance of a mean, and its p-value."""
        total, spread = self.products[:n_lags].sum(), math.sqrt(self.squares[:n_lags].sum())
        return 1 + 2 * total / self.total_size, float(special.ndtr(-total / max(spread, 1e-300)))


def correlogram(rows: FittedRows, series: Series) -> Correlogram:
    """Fitting makes residuals disagree by their entry of the hat matrix, above all in small groups.

    A lag that has too few pairs has zeros, and the last such lags are left out.
    """
    n_rows = len(series.order)
    n_lags = min(MOST_LAGS, max(n_rows // 4, 1))
    weights = np.sqrt(rows.trust)
    residuals = rows.pearson / np.sqrt(rows.residual_variance)
    spreads = weights * np.sqrt(rows.slack)
    run = min(chunk_rows(2 * rows.model.design.n_corner), _LONGEST_RUN)

    def of_run(start: int) -> tuple[Floats, float]:
        own = series.order[start : start + run + n_lags]
        root, sums = rows.hat_root(own), np.zeros((4, n_lags))
        for lag in range(1, n_lags + 1):
            earlier, later = (at - start for at in series.places(lag, slice(start, start + run)))
            if len(earlier):
                i, j = own[earlier], own[later]
                products = residuals[i] * residuals[j] + _entries(root, earlier, later)
                products *= weights[i] * weights[j]
                size = spreads[i] @ spreads[j]
                sums[:, lag - 1] = products.sum(), products @ products, size, len(i)
        return sums, float(np.sum(spreads[own[:run]] ** 2))

    starts = range(0, n_rows, run * max(n_rows // _MOST_ROWS, 1))
    sums, total_size = np.zeros((4, n_lags)), 0.0
    for own_sums, size in each(of_run, starts):
        sums, total_size = sums + own_sums, total_size + size
    enough = sums[3] >= _LEAST_PAIRS
    n_lags = np.flatnonzero(enough).max() + 1 if enough[0] else 0
    products, squares, sizes, counts = (sums * enough)[:, :n_lags]
    return Correlogram(series, products, squares, sizes, total_size, counts)


def _entries(root: Estimates, i: Integers, j: Integers) -> Floats:
    entries = row_dots(root.root[i], root.root[j])
    if root.groups is not None:
        entries += root.groups.own[i].multiply(root.groups.own[j]).sum(axis=1)
    return entries


def plain_correlations(residuals: Floats, series: Series, n_lags: int) -> Floats:
    """At each lag from 1, with no allowance for fitting."""
    pairs = (series.pairs(lag) for lag in range(1, n_lags + 1))
    return np.array([_correlation(residuals[i], residuals[j]) for i, j in pairs])


def _correlation(first: Floats, second: Floats) -> float:
    return 2 * float(first @ second) / max(float(first @ first + second @ second), 1e-300)


def without_shared_level(residuals: Floats, groups: Integers) -> Floats:
    """Whitened for one correlation between any two rows of a group (Fuller and Battese 1973)."""
    groups = np.where(groups < 0, groups.max() + np.cumsum(groups < 0), groups)
    counts = np.maximum(np.bincount(groups), 1)
    sums, total = sums_by(groups, residuals, len(counts)), residuals @ residuals
    n_pairs = max(counts @ (counts - 1), 1)
    rho = np.clip((sums @ sums - total) / n_pairs / (total / len(residuals)), 0, 0.99)
    shrinkage = 1 - np.sqrt((1 - rho) / (1 + (counts - 1) * rho))
    return (residuals - (shrinkage * sums / counts)[groups]) / np.sqrt(1 - rho)


def without_autoregression(residuals: Floats, series: Series) -> Floats:
    """Whitened for the AR(1) correlation that a missed smooth pattern cannot account for.

    Such a pattern adds to the correlation at lag 1, but hardly to the differences between near
    rows, whose mean square under AR(1) is 1 + rho times as great at lag 2 as at lag 1.
    """
    rho = float(plain_correlations(residuals, series, 1)[0])
    near, far = (residuals[j] - residuals[i] for i, j in (series.neighbours, series.pairs(2)))
    if len(far) >= _LEAST_PAIRS and near.any():
        from_differences = np.mean(far**2) / np.mean(near**2) - 1
        rho = min(rho, max(from_differences + 3 / np.sqrt(len(far)), 0))
    carried = np.clip(rho, -0.99, 0.99) ** np.diff(series.steps) * np.isfinite(series.gaps)
    earlier, later, whitened = series.order[:-1], series.order[1:], residuals.copy()
    whitened[later] = (residuals[later] - carried * residuals[earlier]) / np.sqrt(1 - carried**2)
    return whitened
