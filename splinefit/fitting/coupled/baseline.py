"""The baseline hazard of a Cox model (Breslow 1974), and what its error is made of.

A step of the hazard is its events over the sum of the risks. It errs because the events are random,
and because the coefficients do, by the mean columns of the risk set (Tsiatis 1981).
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.designs.design import Design
from splinefit.designs.sampling_units import Units
from splinefit.designs.survival.episodes import interval_of, outcomes_of
from splinefit.designs.survival.follow_up import FollowUp, level_codes
from splinefit.fitting.coupled.fitted import FittedSets, covariance_of_totals
from splinefit.fitting.coupled.matrix import columns_times
from splinefit.fitting.posterior import Posterior
from splinefit.likelihoods.survival.risk_sets import Risks
from splinefit.linalg import covariance_root, sums_by
from splinefit.records import record

_MOST_MEANS = 2_000_000
MOST_ROBUST_BLOCKS = 1_000
_MOST_INFLUENCES = 30_000_000


@record
class Baseline:
    """Of a linear predictor of zero, at each event time of each stratum in turn.

    The event times are in *blocks*, over which the errors are taken to be in proportion to the
    hazard. Each is a block of its own, unless there are very many.
    """

    levels: Integers
    """A row a stratum: its code in each of the design's strata."""
    ends: Floats
    """The last time at which each stratum had a row at risk."""
    strata: Integers
    times: Floats
    hazards: Floats
    variances: Floats
    """Of the hazards, given the coefficients, if the rows are independent."""
    blocks: Integers
    means: Floats
    """A row a block: the mean of each column over its risk sets."""
    slopes: Floats | None = None
    """If it is robust: of each block's own relative error, on those of the coefficients."""
    root: Floats | None = None
    """Of the covariance of what those slopes leave. It takes the place of the `variances`."""


def estimate_baseline(
    sets: FittedSets, design: Design, follow_up: FollowUp, posterior: Posterior, units: Units | None
) -> Baseline:
    risks, matrix, whole = sets.derivatives, sets.matrix, sets.episodes.whole
    assert isinstance(risks, Risks)
    at_risk, outcomes = risks.sets, outcomes_of(whole)
    assert outcomes.stop is not None
    codes, firsts, of_rows = np.unique(outcomes.strata, True, True)
    ends, strata = np.zeros(len(codes)), np.searchsorted(codes, at_risk.strata)
    np.maximum.at(ends, of_rows, outcomes.stop)
    levels = level_codes(design.strata, whole.take(firsts))

    rates = risks.rates
    of_terms = at_risk.term_weights * rates
    hazards, variances = at_risk.by_time(of_terms), at_risk.by_time(of_terms * rates)
    most = _MOST_MEANS // matrix.size
    if units is not None:
        most = min(most, MOST_ROBUST_BLOCKS, _MOST_INFLUENCES // sets.membership(units)[0].shape[0])
    blocks = _blocks(follow_up, strata, at_risk.times, variances, most)
    of_blocks, count = blocks[at_risk.term_times], int(blocks[-1]) + 1
    totals = sums_by(blocks, hazards, count)

    def mean_of(column: Floats) -> Floats:
        return sums_by(of_blocks, of_terms * risks.means(column), count) / totals

    whitened = matrix.each_column(mean_of, count)
    means = (posterior.whitening.triangular_inverse().T @ whitened).T
    for j in np.flatnonzero(posterior.whitening.diagonal == 0):  # to tell what is estimable
        unit = np.eye(1, design.size, int(j))[0]
        means[:, j] = mean_of(columns_times(design, sets.episodes.frame, unit))
    found = Baseline(levels, ends, strata, at_risk.times, hazards, variances, blocks, means)
    if units is None or count > MOST_ROBUST_BLOCKS:
        return found
    return _with_robust_errors(found, sets, posterior, units, totals)


def _blocks(
    follow_up: FollowUp, strata: Integers, times: Floats, variances: Floats, most: int
) -> Integers:
    """Over each, the variance of the cumulative hazard grows by the least share that will do."""
    if len(times) <= most:
        return np.arange(len(times))
    is_first = np.diff(strata) != 0
    if follow_up.interval_ends is not None:
        is_first |= np.diff(interval_of(follow_up.interval_ends, times)) != 0
    logs = np.log(pd.Series(variances).groupby(strata).cumsum().to_numpy())
    for growth in 0.002 * 1.5 ** np.arange(30):
        is_new = is_first | (np.diff(np.floor(logs / growth)) != 0)
        if np.count_nonzero(is_new) < most:
            break
    return np.append(0, np.cumsum(is_new))


def _with_robust_errors(
    baseline: Baseline, sets: FittedSets, posterior: Posterior, units: Units, totals: Floats
) -> Baseline:
    """From each unit's influence on each block, and on the scores (Lin 2000, Biometrika 87)."""
    risks, (members, strata) = sets.derivatives, sets.membership(units)
    assert isinstance(risks, Risks)
    influences = np.empty((members.shape[0], len(totals)), order="F")
    for block, total in enumerate(totals):
        influences[:, block] = members @ risks.hazard_shares(baseline.blocks == block) / total
    scores, count = sets.unit_scores(members), len(totals)
    joint = covariance_of_totals(np.hstack([influences, scores]), strata, units)
    unwhitening = posterior.whitening.triangular_inverse()
    inverse = np.linalg.pinv(unwhitening @ posterior.covariance.rows(slice(None)), 1e-9)
    loadings = inverse @ posterior.factorization.solve(joint[count:, :count])
    left = joint[:count, :count] - loadings.T @ loadings
    np.fill_diagonal(left, np.maximum(left.diagonal(), 1e-12 * joint.diagonal()[:count]))
    slopes = (unwhitening.T @ (inverse.T @ loadings)).T
    return replace(baseline, slopes=slopes, root=covariance_root(left))
