"""The working linear model of some coefficients, with AR(1) errors.

Let r be the Pearson residuals, and a the correlation of a row with the one before it. The whitened
residual is (r - a r_before) / sqrt(1 - a^2), or r at the start of a series. The sum of their
squares is that of r, plus for each pair of neighbours

    a / (2 - 2a) (r - r_before)^2  -  a / (2 + 2a) (r + r_before)^2.

The same holds for the weighted rows of X. So the cross-products of the differences and of the sums
at each distinct gap, which one pass gives, serve every rho.
"""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import add
from splinefit.data.time_steps import Step
from splinefit.designs.rows import Rows
from splinefit.designs.stretches import Stretch, Stretches
from splinefit.fitting.loss import ExactLoss, Expansion
from splinefit.fitting.passes import Chunk, Passes, total_over
from splinefit.fitting.serial.correlation import Decay
from splinefit.likelihoods import Likelihood
from splinefit.linalg import BlockDiagonal, Bordered
from splinefit.records import record

Result = TypeVar("Result")

# Beyond either, a pass for each rho is cheaper than the cross-products for each gap.
_MOST_GAPS = 30
_MOST_CELLS = 10_000_000


@record
class _Squares:
    """r'r, X'r and X'X, for some combinations of the rows."""

    deviance: float
    score: Floats
    cross: Bordered

    def __add__(self, other: "_Squares") -> "_Squares":
        return _Squares(
            self.deviance + other.deviance, self.score + other.score, self.cross + other.cross
        )

    def scaled(self, factor: float) -> "_Squares":
        return _Squares(factor * self.deviance, factor * self.score, self.cross.scaled(factor))


@record
class _Piece:
    chunk: Chunk
    stretch: Stretch
    step: Step
    time: str
    """Its key in the frame."""

    def gaps(self) -> Floats:
        return self.step.gaps(self.stretch.neighbours(self.time))


@record
class _WorkingRows:
    """A piece at some coefficients. `roots` are those of Fisher's weights."""

    piece: _Piece
    rows: Rows
    roots: Floats
    residuals: Floats

    @classmethod
    def of(cls, piece: _Piece, likelihood: Likelihood, local: Floats) -> "_WorkingRows":
        batch = piece.chunk.load()
        eta = batch.rows.times(local) + batch.offset
        _, scores, weights = likelihood.working(batch.y, eta, batch.weights, observed=False)
        roots = np.sqrt(weights[0, 0])
        residuals = np.divide(scores[0], roots, out=np.zeros_like(roots), where=roots > 0)
        return cls(piece, batch.rows, roots, residuals)

    def alone(self, counts: Floats) -> _Squares:
        score = self.rows.transpose_times((counts * self.roots * self.residuals)[None])
        cross = self.rows.cross((counts * self.roots**2)[None, None])
        return _Squares(float(counts @ self.residuals**2), score, cross)

    def paired(self, later: Integers, own: Floats | float, before: Floats | float) -> _Squares:
        rows = self.rows.paired(later, own * self.roots[later], before * self.roots[later - 1])
        residuals = own * self.residuals[later] + before * self.residuals[later - 1]
        cross = rows.cross(np.ones((1, 1, len(later))))
        return _Squares(float(residuals @ residuals), rows.transpose_times(residuals[None]), cross)

    def whitened(self, decay: Decay) -> _Squares:
        stretch, a = self.piece.stretch, decay.at(self.piece.gaps())
        counts, spread = stretch.is_own.astype(float) - stretch.follows, np.sqrt(1 - a**2)
        return self.alone(counts) + self.paired(stretch.later, 1 / spread, -a / spread)

    def by_gap(self, gaps: Floats) -> tuple[_Squares, ...]:
        """Of the rows, then of the differences and of the sums at each gap."""
        stretch = self.piece.stretch
        every = self.alone(stretch.is_own.astype(float))
        if len(gaps) == 1:
            differences = self.paired(stretch.later, 1.0, -1.0)
            return every, differences, self._sums(every, differences)
        every_later, own_gaps = stretch.later, self.piece.gaps()
        pairs = (every_later[own_gaps == gap] for gap in gaps)
        combined = (self.paired(later, 1.0, sign) for later in pairs for sign in (-1.0, 1.0))
        return every, *combined

    def _sums(self, every: _Squares, differences: _Squares) -> _Squares:
        """By (a + b)^2 = 2 a^2 + 2 b^2 - (a - b)^2, where most rows are in two pairs."""
        stretch = self.piece.stretch
        excess = 2 * stretch.is_own.astype(np.int8) - stretch.follows
        excess[:-1] -= stretch.follows[1:]
        sums = every.scaled(4) + differences.scaled(-1)
        for sign in (-1, 1):
            ends = np.flatnonzero(sign * excess > 0)
            sums += self.paired(ends, np.sqrt(2 * np.abs(excess[ends], dtype=float)), 0.0).scaled(
                -sign
            )
        return sums


class SerialPasses:
    """Passes that see each row beside the one before it."""

    def __init__(self, passes: Passes, stretches: Stretches) -> None:
        layout, keeps, step = passes.layout, passes.keeps, stretches.step
        time = stretches.series.time.key

        def pieces(whole: Stretch) -> list[_Piece]:
            parts = whole.split(layout.chunk_rows // 2)  # the pairs take as much room again
            return [_Piece(Chunk(own.frame, layout, keeps), own, step, time) for own in parts]

        self.gaps, self._advance = stretches.gaps.gaps, passes.advance
        self._pieces = [source.map(pieces) for source in stretches.sources]

    def total(self, summarise: Callable[[_Piece], Result]) -> Result:
        result = reduce(add, (total_over(pieces, summarise) for pieces in self._pieces))
        self._advance()
        return result


@record
class WorkingModel:
    """It is the model itself if that is least squares."""

    loss: ExactLoss
    passes: SerialPasses
    coefficients: Floats

    def at(self, decay: Decay) -> Expansion:
        """From a pass of its own."""
        return self._expansion(self._total(partial(_WorkingRows.whitened, decay=decay)))

    def at_one_of_many(self, decay: Decay) -> Expansion:
        """The same, without a pass after the first if the gaps are of few lengths."""
        gaps, design = self.passes.gaps, self.loss.passes.layout.design
        if len(gaps) > min(_MOST_GAPS, max(_MOST_CELLS // (design.size * design.n_corner), 1)):
            return self.at(decay)
        a, (squares, *combined) = decay.at(gaps), self._by_gap
        factors = np.column_stack([a / (2 - 2 * a), -a / (2 + 2 * a)]).ravel()
        return self._expansion(sum(map(_Squares.scaled, combined, factors), squares))

    @cached_property
    def _by_gap(self) -> tuple[_Squares, ...]:
        return self._total(partial(_WorkingRows.by_gap, gaps=self.passes.gaps))

    def _total(self, summarise: Callable[[_WorkingRows], Result]) -> Result:
        likelihood, local = self.loss.likelihood, self.loss.passes.layout.to_rows(self.coefficients)
        return self.passes.total(lambda piece: summarise(_WorkingRows.of(piece, likelihood, local)))

    def _expansion(self, squares: _Squares) -> Expansion:
        layout, ridge = self.loss.passes.layout, self.loss.ridge + np.zeros_like(self.coefficients)
        pull = ridge * self.coefficients
        return Expansion(
            self.coefficients,
            max(squares.deviance, 0.0) + float(pull @ self.coefficients),
            layout.from_rows(squares.score) - pull,
            layout.cross_from_rows(squares.cross).plus(BlockDiagonal(ridge)),
        )
