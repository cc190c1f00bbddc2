"""A coupled likelihood at its fit: what residuals, sandwiches and the baseline are made from."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.source import in_memory
from splinefit.designs.design import Design
from splinefit.designs.sampling_units import Units
from splinefit.designs.survival.episodes import Episodes, outcomes_of
from splinefit.designs.survival.follow_up import PURPOSE
from splinefit.fitting.coupled.matrix import WholeMatrix
from splinefit.fitting.jackknife import left_out_scores
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.survival.coupled import CoupledLikelihood, Derivatives, Outcomes
from splinefit.linalg import BlockDiagonal, Factorization
from splinefit.records import record


@record
class FittedSets:
    """In the fitter's coordinates."""

    episodes: Episodes
    outcomes: Outcomes
    matrix: WholeMatrix
    derivatives: Derivatives
    factorization: Factorization

    @classmethod
    def of(
        cls,
        episodes: Episodes,
        design: Design,
        likelihood: Likelihood,
        whitening: BlockDiagonal,
        coefficients: Floats,
        factorization: Factorization,
    ) -> "FittedSets":
        assert isinstance(likelihood, CoupledLikelihood)
        outcomes, matrix = (
            outcomes_of(episodes.frame),
            WholeMatrix.of(design, whitening, episodes.frame),
        )
        derivatives = likelihood.coupling(outcomes).at(matrix.eta(coefficients))
        return cls(episodes, outcomes, matrix, derivatives, factorization)

    def leverage(self) -> Floats:
        """Each episode's part of trace(V X'WX), which is the total edf."""
        matrix, root = self.matrix, self.factorization.root.shared.T

        def of_block(own: Integers) -> Floats:
            shares = map(self.derivatives.information_shares, matrix.times(root[own]))
            return sum(shares, np.zeros(len(matrix.offset)))

        return np.sum(list(matrix.in_blocks(of_block, np.arange(len(root)))), axis=0)

    def along_root(self, work: Callable[[Floats], Floats], length: int) -> Floats:
        """A row of `work` for each column of the matrix times a root of the covariance."""
        return self.matrix.each_column(work, length, self.factorization.root.shared.T)

    def membership(self, units: Units) -> tuple[sparse.csr_array, Integers]:
        """Which episodes are in each independent unit, and the units' sampling strata.

        Without clusters a unit is a row, or a whole matched set.
        """
        frame = in_memory(units.frames, PURPOSE)
        rows = self.episodes.rows
        if units.cluster_strata is not None:
            codes, strata = units.clusters_of(frame)[rows], units.cluster_strata
        else:
            codes, strata = rows, units.strata_of(frame)
            if self.outcomes.stop is None:
                _, first, codes = np.unique(self.outcomes.strata, True, True)
                strata = strata[first]
        places = codes, np.arange(len(codes))
        return sparse.csr_array((np.ones(len(codes)), places), (len(strata), len(codes))), strata

    def unit_scores(self, members: sparse.csr_array) -> Floats:
        """A row a unit."""
        shares = self.derivatives.score_shares
        return self.matrix.each_column(lambda x: members @ shares(x), members.shape[0]).T

    def variance(self, units: Units, *, is_jackknifed: bool) -> Floats:
        """Of the scores, as `Scores.variance`."""
        members, strata = self.membership(units)
        scores = self.unit_scores(members)

        def moved(moves: Floats) -> Floats:
            return scores + self._own_pull(members, moves.T)

        found = left_out_scores(scores, moved, self.factorization) if is_jackknifed else scores
        return covariance_of_totals(found, strata, units)

    def _own_pull(self, members: sparse.csr_array, moves: Floats) -> Floats:
        """Each unit's information times its own move, with each episode at its mean risk set."""
        found, every = self.derivatives, np.arange(self.matrix.size)
        shifts = np.zeros(len(found.expected))
        for block in np.array_split(every, len(every) // 8 + 1):
            for column, move in zip(self.matrix.columns(block), moves[block], strict=True):
                shifts += found.times(column) * (members.T @ move)
        shifts /= np.where(found.expected > 0, found.expected, np.inf)
        pulls = self.matrix.each_column(
            lambda x: members @ (found.times(x) * shifts), members.shape[0]
        )
        return pulls.T


def covariance_of_totals(values: Floats, strata: Integers, units: Units) -> Floats:
    """Of the columns of `values`, which has a row a unit, and which this overwrites."""
    values *= np.sqrt(units.factors)[strata, None]
    sums = np.array([np.bincount(strata, own, len(units.sizes)) for own in values.T])
    return values.T @ values - units.is_centred * (sums / units.sizes) @ sums.T
