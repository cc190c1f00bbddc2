"""Whether the residuals vary as much as the family says, and equally everywhere."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats, Integers
from splinefit.designs.design import variables_of
from splinefit.designs.response import weights_of
from splinefit.diagnostics import remedies
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.serial.correlogram import Correlogram
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.likelihoods.densities.counts import ZeroInflatedPoisson
from splinefit.likelihoods.densities.density import Density
from splinefit.linalg import sums_by
from splinefit.prediction.predictive import has_distribution
from splinefit.terms.variables import Variable

OVERDISPERSION, CHANGING_VARIANCE = "overdispersion", "changing variance"
_MATERIAL_DISPERSION = 1.2
_MATERIAL_SD_RATIO = 1.5
_LEAST_ROWS_A_GROUP = 10
_MOST_ROWS = 100_000
"""Ample to see a ratio that matters. Some families' distribution functions are slow."""
_FITTED = "the fitted mean"
_ONLY_EVENTS = "counts of 0 or 1 say nothing of their variance"


def check_dispersion(rows: FittedRows) -> list[Outcome]:
    """A score test in the manner of Dean (1992), for a family whose variance is not estimated."""
    family = rows.model.family
    if isinstance(rows.model.likelihood, Density):
        return _check_inflated(rows) if family.name == ZeroInflatedPoisson.name else []
    if family.known_scale is None or family.free_shape is not None or rows.is_binary:
        return []
    if rows.are_events:
        return [Skipped(OVERDISPERSION, _ONLY_EVENTS)]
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
    dispersion = float((rows.trust * repeats) @ squares / (rows.trust @ slack))
    # The rows that expect most events decide the estimates, and may be the most overdispersed.
    information = precisions * variance
    inflation = float((information * repeats) @ squares / (information @ slack))
    # Only that ratio is free of bias when events end the exposure, as in a table of person-time.
    has_exposure = bool(rows.model.predictor.offsets)
    is_material = max(inflation, 0 if has_exposure else dispersion) >= _MATERIAL_DISPERSION
    verdict = Verdict(OVERDISPERSION, "", dispersion, p_value)
    if p_value > FALSE_ALARMS or not is_material:
        return [verdict]
    if rows.is_robust:
        return [replace(verdict, allowance=_allowance("overdispersion"))]
    finding = f"The variance is {dispersion:.3g} times what the {family.name} family allows, "
    if inflation > _MATERIAL_DISPERSION * dispersion:
        finding += f"and {inflation:.3g} times where most is expected, "
    finding += (
        f"so standard errors are about {np.sqrt(max(inflation, dispersion)):.2g} times too small "
        "and curves too wiggly."
    )
    return [replace(verdict, finding=finding, remedy=remedies.for_overdispersion(rows))]


def _check_inflated(rows: FittedRows) -> list[Outcome]:
    """From the counts above zero, which are those of a truncated Poisson."""
    counted, repeats = rows.y > 0, weights_of(rows.frame) / rows.precisions
    count = (rows.y * rows.precisions)[counted]
    rate = (rows.model.link.mean(rows.eta[0]) * rows.precisions)[counted]
    mean = rate / -np.expm1(-rate)
    variance = np.maximum(mean * (1 + rate - mean), 1e-300)
    trust = np.minimum(variance, 1) * repeats[counted]
    squares = (count - mean) ** 2 / variance
    excess = trust * (squares - np.maximum(1 - rows.leverage[counted] / repeats[counted], 0))
    p_value = float(special.ndtr(-excess.sum() / np.sqrt(np.sum(excess**2 / repeats[counted]))))
    ratio = 1 + float(excess.sum() / trust.sum())
    verdict = Verdict(OVERDISPERSION, "", ratio, p_value)
    if not (p_value < FALSE_ALARMS and ratio >= _MATERIAL_DISPERSION):
        return [verdict]
    if rows.is_robust:
        return [replace(verdict, allowance=_allowance("overdispersion"))]
    finding = (
        f"The counts above zero vary {ratio:.3g} times as much as Poisson counts, so standard "
        "errors are too small and curves too wiggly."
    )
    return [
        replace(verdict, finding=finding, remedy='Use family="zero_inflated_negative_binomial".')
    ]


def _allowance(fault: str) -> str:
    return f"The robust covariance allows for the {fault}, but prediction intervals do not."


def check_variance(rows: FittedRows, correlated: Correlogram | None) -> list[Outcome]:
    """Levene's test across fifths of the fitted mean and of each number, and across levels.

    `correlated` is the correlogram of the residuals, if they are.
    """
    if rows.is_binary:
        return []
    if rows.are_events:
        return [Skipped(CHANGING_VARIANCE, _ONLY_EVENTS)]
    chosen = rows.sample(_MOST_ROWS)
    chosen = chosen[rows.leverage[chosen] < 0.99]
    if len(chosen) < 2 * _LEAST_ROWS_A_GROUP:
        return [Skipped(CHANGING_VARIANCE, "there are too few rows")]
    residuals = rows.standardised(chosen)
    # Without a distribution, only the squares are known to have the same mean in every row.
    power = 1 if has_distribution(rows.model.family) else 2
    sizes = np.abs(residuals) ** power
    variables = _variables(rows)
    if correlated and correlated.series.by.label:  # a group strays most from its mean at its ends
        variables.pop(correlated.series.time, None)
    pairs = _size_correlations(correlated, chosen, rows.count)
    groupings = _groupings(rows, variables, chosen)
    tests = {name: _levene(groups, sizes, power, pairs) for name, groups in groupings}
    fired = [
        name
        for name, (p_value, ratio) in tests.items()
        if p_value * len(tests) < FALSE_ALARMS and ratio >= _MATERIAL_SD_RATIO
    ]
    name = min(fired or tests, key=lambda name: (tests[name][0], -tests[name][1]))
    if _FITTED in fired and tests[_FITTED][1] > 0.85 * tests[name][1]:
        name = _FITTED  # it is as good an account, and one that a family can mend
    p_value, ratio = min(1.0, tests[name][0] * len(tests)), tests[name][1]
    verdict = Verdict(CHANGING_VARIANCE, name, ratio, p_value)
    if not fired:
        return [verdict]
    if rows.is_robust:
        return [replace(verdict, allowance=_allowance("changing variance"))]
    finding = (
        f"The residuals' standard deviation changes {ratio:.1f}-fold with {name}, so intervals are "
        "too narrow in some places and too wide in others."
    )
    is_serial = rows.whitening is not None or bool(correlated and correlated.series.time)
    if name == _FITTED:
        rises = np.cov(_level(rows)[chosen], sizes)[0, 1] > 0
        nearest = min(variables, key=lambda name: (tests[name][0], -tests[name][1]), default="")
        remedy = remedies.for_variance_with_mean(
            rows, rises, variables.get(nearest), is_serial=is_serial
        )
    else:
        remedy = remedies.for_variance_with(rows, variables[name], is_serial=is_serial)
    return [replace(verdict, finding=finding, remedy=remedy)]


def _size_correlations(
    found: Correlogram | None, chosen: Integers, n_rows: int
) -> sparse.coo_array:
    """Of each `chosen` row's size with a later one's: about the square of the residuals' own."""
    places = np.full(n_rows, -1)
    places[chosen] = np.arange(len(chosen))
    pairs, values = [np.empty((2, 0), dtype=np.intp)], [np.empty(0)]
    for lag, correlation in enumerate(found.correlations if found else (), start=1):
        assert found is not None
        own = places[np.array(found.series.pairs(lag))]
        pairs.append(own[:, (own >= 0).all(axis=0)])
        values.append(np.full(pairs[-1].shape[1], correlation**2))
    return sparse.coo_array((np.hstack(values), tuple(np.hstack(pairs))), (len(chosen),) * 2)


def _may_end_exposure(rows: FittedRows) -> bool:
    """If events may have, then grouping the rows by exposure would group them by their outcome."""
    is_poisson = rows.model.family.name == "poisson"
    return bool(rows.model.predictor.offsets) and (is_poisson or rows.is_sparse)


def _variables(rows: FittedRows) -> dict[str, Variable]:
    design = rows.model.design
    variables = variables_of(design.all_terms) if _may_end_exposure(rows) else design.variables
    return {v.label: v for v in variables if v.role in ("number", "category", "area")}


def _level(rows: FittedRows) -> Floats:
    return rows.model.link.mean(rows.eta[0] - rows.offset) if _may_end_exposure(rows) else rows.mean


def _groupings(
    rows: FittedRows, variables: dict[str, Variable], chosen: Integers
) -> Iterator[tuple[str, Integers]]:
    count = min(5, len(chosen) // _LEAST_ROWS_A_GROUP)
    yield _FITTED, quantile_bins(_level(rows)[chosen], count)
    for name, variable in variables.items():
        if variable.role == "number":
            yield name, quantile_bins(variable.values(rows.frame)[chosen], count)
        else:
            yield name, variable.codes(rows.frame)[chosen]


def _levene(
    groups: Integers, sizes: Floats, power: int, pairs: sparse.coo_array
) -> tuple[float, float]:
    """The p-value, and the ratio of the greatest standard deviation to the least.

    Correlation between the `pairs` of rows makes a group's mean vary more, and is divided out.
    """
    used = np.bincount(groups)[groups] >= _LEAST_ROWS_A_GROUP
    together = used[pairs.row] & (groups[pairs.row] == groups[pairs.col])
    _, groups, counts = np.unique(groups[used], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return 1.0, 1.0
    sizes, df = sizes[used], len(counts) - 1
    means = sums_by(groups, sizes, len(counts)) / counts
    within = max(np.sum((sizes - means[groups]) ** 2), 1e-100) / (len(sizes) - df - 1)
    within *= 1 + 2 * pairs.data[together].sum() / len(sizes)
    statistic = counts @ (means - sizes.mean()) ** 2 / df / within
    ratio = (means.max() / max(means.min(), 1e-6)) ** (1 / power)
    return float(special.fdtrc(df, len(sizes) - df - 1, statistic)), float(ratio)
