"""The numbers behind the figure of a fit's residuals."""

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.designs.response import weights_of
from splinefit.diagnostics.classes import pooled_events
from splinefit.diagnostics.influence import Influence
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.serial.correlogram import Correlogram, plain_correlations
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.linalg import sums_by
from splinefit.prediction.predictive import has_distribution
from splinefit.records import record

_MOST_DRAWN = 100_000
_MOST_BINS = 10
_Z = float(special.ndtri(0.975))


@record
class Calibration:
    """For each bin of fitted probabilities, their mean and the observed proportion."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


@record
class Autocorrelations:
    """At lags from 1, in steps of `time` or else in rows, within each level of any `by`."""

    time: str
    by: str
    values: Floats
    by_chance: Floats
    """The size that 5% of independent residuals' would exceed."""
    before: Floats | None = None
    """Those of the residuals themselves, if `values` are of whitened ones."""


@record
class ResidualViews:
    """`residuals` and `linear_predictor` are of a sample, if there are very many rows."""

    residuals: Floats
    residual_name: str
    linear_predictor: Floats
    predictor_name: str
    correlations: Autocorrelations
    positions: Integers
    influence: Influence
    flagged_names: list[object]
    calibration: Calibration | None
    quantile: float | None = None
    """If the fit is of one, its p. The `calibration` is then of the share of rows below it."""

    @property
    def normal_quantiles(self) -> Floats:
        return special.ndtri((np.arange(len(self.residuals)) + 0.5) / len(self.residuals))

    @property
    def trend(self) -> tuple[Floats, Floats, Floats, Floats]:
        """By bins of the linear predictor: its mean, and the residuals' mean between its SDs."""
        bins = _bins(self.linear_predictor)
        centres, means, squares = (
            _means(bins, values, np.ones(len(bins)))
            for values in (self.linear_predictor, self.residuals, self.residuals**2)
        )
        spreads = np.sqrt(np.maximum(squares - means**2, 0))
        return centres, means - spreads, means, means + spreads


def residual_views(
    rows: FittedRows, influence: Influence, names: list[object], correlogram: Correlogram | None
) -> ResidualViews:
    family, link = rows.model.family, rows.model.link.name
    chosen, is_quantile = rows.sample(_MOST_DRAWN), isinstance(family, Quantile)
    chosen = chosen[rows.slack[chosen] > 1e-6]
    kind = "Randomised quantile" if family.is_discrete else "Quantile"
    kind = "Whitened" if rows.has_normal_innovations else kind
    has_events = family.takes_trials or rows.model.has_classes
    fitted = rows.eta[0, chosen]
    fitted_name = "Fitted value" if link == "identity" else f"Fitted value, on the {link} scale"
    if rows.model.has_classes and len(rows.eta) > 1:
        fitted = pooled_events(rows)[0].reshape(-1, rows.count).max(axis=0)[chosen]
        fitted_name = "Probability of the likeliest class"
    return ResidualViews(
        rows.standardised(chosen),
        f"{kind if has_distribution(family) else 'Pearson'} residual",
        fitted,
        fitted_name,
        _autocorrelations(rows, correlogram),
        rows.positions,
        influence,
        names,
        _calibration(rows) if has_events or is_quantile else None,
        family.p if isinstance(family, Quantile) else None,
    )


def _autocorrelations(rows: FittedRows, found: Correlogram | None) -> Autocorrelations:
    if found is None:
        return Autocorrelations("", "", np.empty(0), np.empty(0))
    by_chance = _Z / np.sqrt(np.where(found.counts > 0, found.counts, np.nan))
    series, before = found.series, None
    if rows.whitening is not None:
        before = plain_correlations(rows.unwhitened, series, found.n_lags)
    return Autocorrelations(series.time, series.by.label, found.correlations, by_chance, before)


def _calibration(rows: FittedRows) -> Calibration:
    """With the intervals of Wilson (1927), widened by any estimated scale."""
    mean, y, weights = rows.mean, rows.y, weights_of(rows.frame)
    if rows.model.has_classes:
        mean, y, weights = pooled_events(rows)
    elif isinstance(rows.model.family, Quantile):
        y, weights = (y < mean).astype(float), weights * weights.sum() / (weights @ weights)
    bins = _bins(mean)
    observed = _means(bins, y, weights)
    pull = _Z**2 * rows.model.scale / np.bincount(bins, weights)
    centre = (observed + pull / 2) / (1 + pull)
    margin = np.sqrt(np.maximum(pull * observed * (1 - observed), 0) + pull**2 / 4) / (1 + pull)
    return Calibration(_means(bins, mean, weights), observed, centre - margin, centre + margin)


def _bins(values: Floats) -> Integers:
    count = int(np.clip(len(values) // 20, 2, _MOST_BINS))
    return np.unique(quantile_bins(values, count), return_inverse=True)[1]


def _means(bins: Integers, values: Floats, weights: Floats) -> Floats:
    return sums_by(bins, weights * values, bins.max() + 1) / np.bincount(bins, weights)
