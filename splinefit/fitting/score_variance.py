"""The variance J of the scores, estimated from the units that were sampled independently.

A unit is a cluster, or else a row. Clusters are those of Liang and Zeger (1986, Biometrika 73,
13-22), and a survey's units are centred within their strata (Binder 1983, Int. Stat. Rev. 51).
"""

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows, total
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.layout import stacked_columns
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.sampling_units import Units
from splinefit.fitting.coupled.fitted import FittedSets
from splinefit.fitting.jackknife import left_out_scores
from splinefit.fitting.quantile.batches import expected_working
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.likelihood import ExtraDerivatives
from splinefit.linalg import BlockDiagonal, Factorization
from splinefit.records import record
from splinefit.terms.parts import is_large

_POWERS = {"HC2": 0.5, "HC3": 1.0}
"""Of one less the leverage, by which a score is divided (MacKinnon and White 1985)."""
_ALONE = 1e-8


@record
class Scores:
    """Of a fit, in the fitter's coordinates."""

    design: Design
    likelihood: Likelihood
    whitening: BlockDiagonal
    coefficients: Floats
    factorization: Factorization
    n_rows: int
    with_extra: bool = False
    """Whether the scores of the extra parameters follow those of the coefficients."""

    def variance(self, units: Units, cov_type: str, *, is_jackknifed: bool) -> Floats:
        """If it `is_jackknifed`, each unit's score is nearly that at a fit without the unit."""
        if units.episodes is not None:
            fit = self.whitening, self.coefficients, self.factorization
            sets = FittedSets.of(units.episodes, self.design, self.likelihood, *fit)
            return sets.variance(units, is_jackknifed=is_jackknifed)
        size, n_strata = self.design.size, len(units.sizes)
        factors = np.sqrt(units.factors)

        def moments(scores: Floats, strata: Integers) -> tuple[Floats, Floats]:
            scores = scores * factors[strata, None]
            return scores.T @ scores, _sums(strata, n_strata, scores)

        def of_rows(frame: Table) -> tuple[Floats, Floats]:
            rows = self._rows(frame)
            scores = rows.scores()
            if power := _POWERS.get(cov_type, float(is_jackknifed)):
                slack = 1 - rows.leverage(self.factorization)
                scores *= np.where(slack > _ALONE, np.maximum(slack, _ALONE) ** -power, 0)[:, None]
            return moments(scores, units.strata_of(frame))

        if units.cluster_strata is None:
            squares, sums = total(units.frames, of_rows, rows=max(chunk_rows(size), n_strata))
        else:
            squares, sums = moments(self._of_clusters(units, is_jackknifed), units.cluster_strata)
        return squares - sums.T @ (sums / units.sizes[:, None]) if units.is_centred else squares

    def _of_clusters(self, units: Units, is_jackknifed: bool) -> Floats:
        assert units.cluster_strata is not None
        count = len(units.cluster_strata)

        def totals(moves: Floats | None) -> Floats:
            def of_chunk(frame: Table) -> Floats:
                clusters = units.clusters_of(frame)
                own = None if moves is None else moves.T.take(clusters, axis=1).T
                return _sums(clusters, count, self._rows(frame).scores(own))

            return total(units.frames, of_chunk, rows=max(chunk_rows(self.design.size), count))

        scores = totals(None)
        return left_out_scores(scores, totals, self.factorization) if is_jackknifed else scores

    def _rows(self, frame: Table) -> "_Rows":
        design, large = self.design, is_large(self.n_rows, self.design.size)
        columns = (self.whitening.T @ stacked_columns(design.all_terms, frame, large=large)).T
        marks = np.array([design.marks(own.all_terms) for own in design.predictors], dtype=float)
        eta = design.offset(frame) + (marks * self.coefficients) @ columns.T
        _, scores, weights = expected_working(design, self.likelihood, frame, eta)
        if not self.with_extra:
            return _Rows(columns, marks, scores, weights)
        extra = self.likelihood.extra_derivatives(y_of(frame), eta, weights_of(frame))
        return _Rows(columns, marks, scores, weights, extra)


@record
class _Rows:
    columns: Floats
    marks: Floats
    """For each linear predictor, 1 in its own columns."""
    of_eta: Floats
    weights: Floats
    extra: ExtraDerivatives | None = None

    def scores(self, moves: Floats | None = None) -> Floats:
        """A row a row, with the coefficients moved back by that row of any `moves`."""
        of_eta, shifts = self.of_eta, np.zeros(1)
        if moves is not None:
            shifts = self.marks @ (self.columns * moves).T
            of_eta = of_eta + np.einsum("abn,bn->an", self.weights, shifts)
        own = self.columns * (self.marks.T @ of_eta).T
        if self.extra is None:
            return own
        return np.hstack([own, (self.extra.scores - self.extra.mixed * shifts).T])

    def leverage(self, factorization: Factorization) -> Floats:
        """That of the first linear predictor."""
        own = self.columns * self.marks[0]
        return self.weights[0, 0] * np.einsum("np,pn->n", own, factorization.solve(own.T))


def _sums(groups: Integers, n_groups: int, values: Floats) -> Floats:
    places = groups, np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), places), (n_groups, len(groups))) @ values
