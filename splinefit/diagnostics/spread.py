"""Whether the residuals vary as much as the family says, and equally everywhere."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.designs.response import weights_of
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.linalg import sums_by
from splinefit.prediction.predictive import has_distribution

OVERDISPERSION, CHANGING_VARIANCE = "overdispersion", "changing variance"
_MATERIAL_DISPERSION = 1.2
_MATERIAL_SD_RATIO = 1.5
_LEAST_ROWS_A_GROUP = 10
_MOST_ROWS = 100_000
"""Ample to see a ratio that matters. Some families' distribution functions are slow."""
_FITTED = "the fitted mean"


def check_dispersion(rows: FittedRows) -> list[Outcome]:
    """A score test in the manner of Dean (1992), for a family whose variance is not estimated."""
    family = rows.model.family
    if family.known_scale is None or family.free_shape is not None or rows.is_binary:
        return []
    precisions, variance = rows.precisions / family.known_scale, family.variance(rows.mean)
    squares = rows.residuals("pearson", precisions) ** 2
    slope, bend, _ = family.variance_derivatives(rows.mean)
    # Taking out the part of a square that follows the residual itself leaves a variance of
    # 2 + V''/w. Rows that expect less than one event count for less, as their tails are long.
    trust = np.minimum(precisions * variance, 1)
    skew = slope * (rows.y - rows.mean) / np.maximum(variance, 1e-300)
    repeats = weights_of(rows.frame) / rows.precisions
    slack = np.maximum(repeats - rows.leverage, 1e-8)  # a row's repeats share its leverage
    spread = np.sqrt((repeats * trust**2) @ np.maximum(2 + bend / precisions, 0))
    excess = trust @ (repeats * (squares - skew) - slack)
    p_value = float(special.ndtr(-excess / max(spread, 1e-300)))
    dispersion = float(repeats @ squares / slack.sum())
    if p_value > FALSE_ALARMS or dispersion < _MATERIAL_DISPERSION:
        return [Verdict(OVERDISPERSION, "", dispersion, p_value)]
    finding = (
        f"The variance is {dispersion:.3g} times what the {family.name} family allows, so standard "
        f"errors are about {np.sqrt(dispersion):.2g} times too small and curves too wiggly."
    )
    if family.takes_trials:
        remedy = 'Use family="quasibinomial", or add a random effect for the rows\' groups.'
    elif family.is_discrete:
        remedy = 'Use family="negative_binomial", which estimates its theta, or "quasipoisson".'
    else:
        remedy = "Use a family whose scale is estimated."
    return [Verdict(OVERDISPERSION, "", dispersion, p_value, finding, remedy)]


def check_variance(rows: FittedRows) -> list[Outcome]:
    """Levene's test across fifths of the fitted mean and of each number, and across levels."""
    if rows.is_binary:
        return []
    chosen = rows.sample(_MOST_ROWS)
    chosen = chosen[rows.leverage[chosen] < 0.99]
    if len(chosen) < 2 * _LEAST_ROWS_A_GROUP:
        return [Skipped(CHANGING_VARIANCE, "there are too few rows")]
    residuals = rows.standardised(chosen)
    # Without a distribution, only the squares are known to have the same mean in every row.
    power = 1 if has_distribution(rows.model.family) else 2
    sizes = np.abs(residuals) ** power
    tests = {name: _levene(groups, sizes, power) for name, groups in _groupings(rows, chosen)}
    fired = [
        name
        for name, (p_value, ratio) in tests.items()
        if p_value * len(tests) < FALSE_ALARMS and ratio >= _MATERIAL_SD_RATIO
    ]
    name = min(fired or tests, key=lambda name: (tests[name][0], -tests[name][1]))
    if _FITTED in fired and tests[_FITTED][1] > 0.85 * tests[name][1]:
        name = _FITTED  # it is as good an account, and one that a family can mend
    p_value, ratio = min(1.0, tests[name][0] * len(tests)), tests[name][1]
    if not fired:
        return [Verdict(CHANGING_VARIANCE, name, ratio, p_value)]
    finding = (
        f"The residuals' standard deviation changes {ratio:.1f}-fold with {name}, so intervals are "
        "too narrow in some places and too wide in others."
    )
    rises = name == _FITTED and np.cov(rows.mean[chosen], sizes)[0, 1] > 0
    return [Verdict(CHANGING_VARIANCE, name, ratio, p_value, finding, _remedy(rows, name, rises))]


def _groupings(rows: FittedRows, chosen: Integers) -> Iterator[tuple[str, Integers]]:
    count = min(5, len(chosen) // _LEAST_ROWS_A_GROUP)
    yield _FITTED, quantile_bins(rows.mean[chosen], count)
    for variable in rows.model.design.variables:
        if variable.role == "number":
            yield variable.label, quantile_bins(variable.values(rows.frame)[chosen], count)
        elif variable.role == "category":
            yield variable.label, variable.codes(rows.frame)[chosen]


def _levene(groups: Integers, sizes: Floats, power: int) -> tuple[float, float]:
    """The p-value, and the ratio of the greatest standard deviation to the least."""
    used = np.bincount(groups)[groups] >= _LEAST_ROWS_A_GROUP
    _, groups, counts = np.unique(groups[used], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return 1.0, 1.0
    sizes, df = sizes[used], len(counts) - 1
    means = sums_by(groups, sizes, len(counts)) / counts
    within = max(np.sum((sizes - means[groups]) ** 2), 1e-100) / (len(sizes) - df - 1)
    statistic = counts @ (means - sizes.mean()) ** 2 / df / within
    ratio = (means.max() / max(means.min(), 1e-6)) ** (1 / power)
    return float(special.fdtrc(df, len(sizes) - df - 1, statistic)), float(ratio)


def _remedy(rows: FittedRows, name: str, rises: bool) -> str:
    family, weighting = rows.model.family, "weights= in proportion to 1 / variance"
    if family.takes_trials:
        return f"Look for a missing term, or a random effect, that acts where {name} is extreme."
    if family.is_discrete:  # a count's variance is set by its mean, and not by a weight
        if name != _FITTED:
            return (
                f"Look for a missing term, an interaction or a random effect that involves {name}."
            )
        other = "negative_binomial" if rises and family.name != "negative binomial" else "tweedie"
        return f'Try family="{other}", whose variance follows the mean differently.'
    if name != _FITTED:
        return f"Give {weighting}, which a fit of the squared residuals on {name} estimates."
    if rises and rows.y.min() > 0 and family.name != "gamma":
        return 'Try family="gamma" with link="log", or model the log of the response.'
    if rows.y.min() >= 0 and family.name != "tweedie" and rises == (family.name != "gamma"):
        return 'Try family="tweedie", which estimates how the variance follows the mean.'
    return f"Transform the response, or give {weighting}."
