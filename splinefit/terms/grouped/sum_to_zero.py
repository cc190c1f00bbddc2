"""``bs="sz"``: each level's departure from a common curve. They sum to zero at every x."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError
from splinefit.records import record
from splinefit.terms.constraints import diagonalise
from splinefit.terms.grouped.group_curves import GroupCurvesPlan, curves_phrase
from splinefit.terms.grouped.random_effects import group_indicators
from splinefit.terms.limits import require_size
from splinefit.terms.parts import product_columns, product_matrix
from splinefit.terms.penalized.curves import require_one_penalty
from splinefit.terms.penalized.given_sp import lams_per_sp, with_sp
from splinefit.terms.penalties import Expanded, MatrixPenalty, Penalty, SearchRange, WeightedSum
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import make_penalty, per_margin
from splinefit.terms.term import Naming, Term

MOST_SEPARATE_LEVELS = 60
"""With a smoothing parameter each. Memory grows as the fourth power of this number."""


class SumToZeroTerm(Term):
    """Its parts are the curve, one or more factors, and any ``by=``."""

    is_random = True

    def new_group_root(self, frame: Table, parameters: Floats, coefficients: Floats) -> Floats:
        """The levels have no prior, so a new one varies as their fitted departures do."""
        assert self.transform is not None
        effects = product_columns(self.effect_parts, frame)
        by_level = (self.transform @ coefficients).reshape(-1, len(effects))
        df = math.prod(part.size - 1 for part in self.group_parts)
        return np.linalg.qr(by_level, mode="r") @ effects / np.sqrt(df)

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        return curves_phrase(self, "a sum-to-zero", edf, label_of)


@record
class LevelsPenalty(WeightedSum, MatrixPenalty):
    """Each level's roughness times its own lambda, where the levels are `contrasts` of the curves.

    The first coefficients are `repeats` equally rough functions for each contrast. The last
    `n_free` have no roughness, but a ridge of their own if there is one more of the `lams`.
    """

    contrasts: Floats
    repeats: int
    n_free: int
    lams: Floats

    @property
    def components(self) -> Floats:
        rough = np.square(self._rows).repeat(self.repeats, axis=1)
        return np.pad(rough, [(0, 0), (0, self.n_free)]) + self.on_diagonal

    @property
    def on_diagonal(self) -> Floats:
        n_levels, width = self.contrasts.shape
        rows = np.zeros((len(self.lams), width * self.repeats + self.n_free))
        rows[n_levels:, width * self.repeats :] = 1
        return rows

    @property
    def matrices(self) -> list[Floats]:
        rough = (np.kron(np.outer(row, row), np.eye(self.repeats)) for row in self._rows)
        pairs = zip(rough, self.on_diagonal, strict=True)
        return [np.pad(matrix, (0, self.n_free)) + np.diag(ridge) for matrix, ridge in pairs]

    def search_ranges(self, information: Floats) -> list[SearchRange]:
        """The same for all the levels, so that their order does not matter."""
        n_levels, rows = len(self.contrasts), self.components
        rows[:n_levels] = rows[:n_levels].sum(axis=0)
        return [SearchRange.balancing(information, row, self.REACH) for row in rows]

    def matrix(self, values: Floats) -> Expanded:
        first = self._rows[:, :, None] * self._rows[:, None, :]
        return Expanded(np.tensordot(values, first, 1), first, np.zeros((len(first), *first.shape)))

    def log_determinant(self, values: Floats) -> Expanded:
        """With the largest rows first, QR is accurate however unequal the lambdas are."""
        order = np.argsort(-values)
        Q, R, _ = linalg.qr(
            (np.sqrt(values)[:, None] * self._rows)[order], mode="economic", pivoting=True
        )
        halves = Q[np.argsort(order)] / np.sqrt(values)[:, None]
        forms = halves @ halves.T
        return Expanded(2 * np.log(np.abs(R.diagonal())).sum(), forms.diagonal(), -(forms**2))

    @property
    def _rows(self) -> Floats:
        """Of the contrasts, one for each parameter."""
        return np.pad(self.contrasts, [(0, len(self.lams) - len(self.contrasts)), (0, 0)])


class SumToZeroPlan(GroupCurvesPlan):
    def _term(self, sample: Sample) -> Term:
        factors = [group_indicators(variable, sample) for variable in self.groups]
        rows, sizes = self.curve.rows(sample), [factor.size for factor in factors]
        (curve,) = self.curve.parts(rows)
        require_one_penalty(curve.basis, "a group's curve")
        size = curve.size * math.prod(size - 1 for size in sizes)
        require_size(size, 'Use a smaller k, or bs="fs" for many levels.')
        rotation, (roughness,) = diagonalise([curve.basis.penalty_root])
        is_free, orthonormal = roughness == 0, _orthonormal_contrasts(sizes)
        free = np.kron(orthonormal, rotation[:, is_free])
        rough, roughness = rotation[:, ~is_free], roughness[~is_free]
        penalty: Penalty | None
        if is_shared := self._shares_smoothness(sizes):
            rough = np.kron(orthonormal, rough)
            diagonal = np.pad(np.tile(roughness, orthonormal.shape[1]), (0, free.shape[1]))
            penalty = make_penalty(diagonal[None], self.options, select=self.curve.settings.select)
        else:
            unit, contrasts = np.median(roughness), _sum_contrasts(sizes)
            rough = np.kron(contrasts, rough * np.sqrt(unit / roughness))
            lams = self._lams(len(contrasts), has_free=bool(free.size))
            # As in mgcv, the lambdas go through the levels of the last factor first.
            contrasts = contrasts[np.arange(len(contrasts)).reshape(sizes[::-1]).T.ravel()]
            penalty = LevelsPenalty(contrasts * np.sqrt(unit), len(roughness), free.shape[1], lams)
        parts, transform = (curve, *factors), np.hstack([rough, free])
        means, description = sample.means(parts) @ transform, f"sum to zero, {curve.description}"
        term = SumToZeroTerm(self.label, description, parts, means, transform, penalty)
        if not self.curve.has_sp:
            return term
        units = lams_per_sp([curve], rows).repeat(1 if is_shared else math.prod(sizes))
        return with_sp(term, self.options, units)

    def _shares_smoothness(self, sizes: Sequence[int]) -> bool:
        """Two levels are mirror images, so only the sum of their lambdas could matter."""
        lam = self.options.get("lam")
        if isinstance(lam, tuple):
            return False
        is_asked = lam is not None or "id" in self.options or self.options.get("fx")
        return bool(is_asked) or (max(sizes) == 2 and not self.curve.has_sp)

    def _lams(self, n_levels: int, *, has_free: bool) -> Floats:
        if n_levels > MOST_SEPARATE_LEVELS:
            raise SplinefitError(
                f"each of {n_levels:,} levels would have a smoothing parameter, and the limit is "
                f'{MOST_SEPARATE_LEVELS}. Add id=1 for one that they share, or use bs="fs".'
            )
        per_margin("lam", self.options.get("lam"), n_levels, "levels")
        checked = make_penalty(np.eye(n_levels), self.options, select=False)
        if checked is None or not checked.is_penalized.all():
            raise SplinefitError("only all the levels together can go unpenalized. Use lam=0.")
        has_ridge = self.curve.settings.select and has_free and np.isnan(checked.lams).any()
        return np.append(checked.lams, [np.nan] * bool(has_ridge))


def _orthonormal_contrasts(sizes: Sequence[int]) -> Floats:
    return product_matrix([linalg.helmert(size).T for size in sizes])


def _sum_contrasts(sizes: Sequence[int]) -> Floats:
    """They leave all but the last level's penalty on the diagonal, where a huge one is harmless."""
    return product_matrix([np.vstack([np.eye(size - 1), -np.ones(size - 1)]) for size in sizes])
