"""Survival, exp(-H), of single rows or averaged over a population, with errors by the delta method.

A row's H is the sum over intervals of time of its relative hazard times the baseline's. There is
one interval unless some terms vary with time. Arrays here have an axis for the *points* that are
asked about, and one for the *rows* over which each is averaged.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.chunks import split
from splinefit.data.columns import Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.design import Predictor
from splinefit.designs.survival.episodes import time_column
from splinefit.inference.estimates import Estimates, GroupNoise, column_estimates
from splinefit.linalg import GroupBlocks, Root
from splinefit.prediction.averages.population import Population, weights_of_rows
from splinefit.prediction.averages.setting import Setting, crossed
from splinefit.prediction.reference_grid import filled, where_defined
from splinefit.prediction.survival.hazards import Hazards, Steps, follow_up_of
from splinefit.records import record
from splinefit.terms.variables import Variable, columns_of, distinct

_CELLS = 2_000_000
"""Of the largest arrays."""
_LARGEST_ETA = 300.0


class Share(NamedTuple):
    """Of the linear predictor, by points, rows and intervals. An axis is 1 where it is constant."""

    eta: Floats
    errors: Floats
    """With a last axis for the columns of the covariance's root, and then of the null space."""


class Sums(NamedTuple):
    """Of survival over some rows of one stratum, with their weights, by points and nodes."""

    values: Floats
    exposure: Floats
    """Of survival times the relative hazard, with a last axis for the intervals."""
    errors: Floats
    """Of survival times the error of H, if the baseline were known."""


@record
class Curves:
    """Their estimates have each point in turn, at each time."""

    hazards: Hazards
    predictor: Predictor
    is_risk: bool
    """Whether to give one less survival."""
    causes: set[str]
    """Why some answers are missing. It grows as they are met."""

    @property
    def points_at_once(self) -> int:
        hazards = self.hazards
        width = (hazards.n_nodes + 1) * (self._root.n_shared + len(hazards.edges))
        return max(_CELLS // (width + hazards.n_intervals * self._root.n_shared), 1)

    def of_rows(self, table: Table) -> Estimates:
        """`table` has the user's columns."""
        total, strata = _Total(self, table.n_rows), self._strata(table)
        for stratum, at in _by_stratum(strata):
            steps, own = self.hazards.steps(stratum), table.take(at)
            shares = list(self._shares(self.predictor, own, (len(at), 1)))
            total.add(at, stratum, steps, self._sums(steps, shares, np.ones(1)))
        total.values[strata < 0] = np.nan
        return total.estimates()

    def averaged(self, points: Table, population: Population, setting: Setting) -> Estimates:
        """Each row takes a point's values, and keeps its others. The rows are taken as fixed."""
        rows = in_memory(population.rows, "survival curves")
        weights, total = weights_of_rows(rows), _Total(self, points.n_rows)
        weights, every = weights / weights.sum(), np.arange(points.n_rows)
        for at in every[:, None] if setting.moves(self.hazards.model.design.strata) else [every]:
            strata = self._strata(setting.applied(*crossed(points.take(at[:1]), rows)))
            for stratum, members in _by_stratum(strata):
                steps = self.hazards.steps(stratum)
                sums = self._over(
                    steps, setting, points.take(at), rows.take(members), weights[members]
                )
                total.add(at, stratum, steps, sums)
            total.values[at] *= np.nan if (strata < 0).any() else 1.0
        return total.estimates()

    def _over(
        self, steps: Steps, setting: Setting, points: Table, rows: Table, weights: Floats
    ) -> Sums:
        """A term is evaluated for the points, for the rows or for their pairs, as it needs."""
        time, count = time_column(follow_up_of(self.hazards.model)), points.n_rows

        def extent(variables: tuple[Variable, ...]) -> str:
            own = [variable for variable in variables if variable.columns != (time,)]
            return (
                "rows" if not setting.moves(own) else "points" if setting.imposes(own) else "pairs"
            )

        parts = {name: _part(self.predictor, extent, name) for name in ("points", "rows", "pairs")}
        at_points = list(self._shares(parts["points"], points, (count, 1)))
        has_pairs = bool(parts["pairs"].variables)
        width = self.hazards.n_intervals * self._root.n_shared
        width = width * (1 + count * has_pairs) + count * (
            self.hazards.n_nodes + self.hazards.n_intervals
        )
        size, total = max(_CELLS // width, 1), None
        for start, chunk in zip(range(0, rows.n_rows, size), split(rows, size), strict=True):
            shares = [*at_points, *self._shares(parts["rows"], chunk, (1, chunk.n_rows))]
            if has_pairs:
                pairs = setting.applied(*crossed(points, chunk))
                shares += self._shares(parts["pairs"], pairs, (count, chunk.n_rows))
            sums = self._sums(steps, shares, weights[start : start + size], count)
            total = sums if total is None else Sums(*map(np.add, total, sums))
        assert total is not None
        return total

    @cached_property
    def _root(self) -> Root:
        """With the null space beside it, along which an estimable answer does not move."""
        model = self.hazards.model
        root, null_space = model.covariance.rows(slice(None)), model.posterior.null_space
        return Root(
            root if null_space is None else np.hstack([root, null_space]), GroupBlocks.none()
        )

    def _strata(self, table: Table) -> Integers:
        variables = self.hazards.model.design.strata
        frame = Table({own.key: where_defined(own, table) for own in variables}, table.n_rows)
        strata = self.hazards.strata_of(frame)
        given = table.only(columns_of(variables))
        if (strata[given.complete()] < 0).any():
            self.causes.add("strata")
        return strata

    def _shares(self, part: Predictor, table: Table, shape: tuple[int, int]) -> Iterator[Share]:
        """Of the terms that do not vary with time, and of any that do."""
        model, times = self.hazards.model, self.hazards.interval_times
        time = time_column(follow_up_of(model))
        for varies in (False, True):
            own = _part(part, lambda variables: time in columns_of(variables), varies)
            if not (own.all_terms or own.offsets):
                continue
            if varies:
                assert times is not None
                at = Numbers(np.tile(times, table.n_rows))
                rows = np.repeat(np.arange(table.n_rows), len(times))
                table = table.take(rows).with_columns({str(time): at})
            columns = {v.key: where_defined(v, table) for v in distinct(own.variables)}
            frame = Table(columns, table.n_rows)
            is_known, frame = frame.complete(), filled(frame)
            found = column_estimates(model, own.all_terms, frame, self._root, 1.0)
            eta = np.where(is_known, found.values + own.offset(frame), np.nan).reshape(*shape, -1)
            yield Share(eta, found.root.reshape(*eta.shape, -1))

    def _sums(self, steps: Steps, shares: list[Share], weights: Floats, n_points: int = 1) -> Sums:
        by_interval = steps.intervals[:, None] == np.arange(self.hazards.n_intervals)
        baseline = (steps.accrued * steps.hazards) @ by_interval
        eta = sum(
            (own.eta for own in shares), np.zeros((n_points, len(weights), baseline.shape[1]))
        )
        risks = np.exp(np.minimum(eta, _LARGEST_ETA))
        H = (risks.reshape(-1, risks.shape[2]) @ baseline.T).reshape(*risks.shape[:2], -1)
        H = H.transpose(0, 2, 1)
        survival = np.exp(-H) * weights
        values = -np.expm1(-H) @ weights if self.is_risk else survival.sum(axis=2)
        errors, pulls = np.zeros((*values.shape, self._root.n_shared)), survival * H
        for share in shares:
            if share.eta.shape[2] == 1:
                errors += _over_rows(pulls, share.errors[:, :, 0])
                continue
            for j in np.flatnonzero(baseline.any(axis=0)):
                own = survival * risks[:, None, :, j]
                errors += baseline[:, j, None] * _over_rows(own, share.errors[:, :, j])
        return Sums(values, survival @ risks, errors)


class _Total:
    """Adds up the strata, with the errors of their baselines."""

    def __init__(self, curves: Curves, n_points: int) -> None:
        self.curves, hazards = curves, curves.hazards
        self.n_shared = hazards.model.covariance.root.n_shared
        robust, shape = hazards.baseline.root, (n_points, len(hazards.times))
        self.values = np.zeros(shape)
        self.root = np.zeros((*shape, self.n_shared + (0 if robust is None else robust.shape[1])))
        self.noise: list[tuple[Floats, Integers, Integers]] = []

    def add(self, at: Integers, stratum: int, steps: Steps, sums: Sums) -> None:
        hazards, n_shared = self.curves.hazards, self.n_shared
        baseline, root = hazards.baseline, self.curves._root.columns
        # Each is the fall in an answer: for a rise in a cell's hazard, and along the root.
        of_cells = hazards.answers(sums.exposure[:, :, steps.intervals] * steps.accrued)
        errors = hazards.answers(sums.errors) - of_cells @ (steps.in_blocks @ baseline.means @ root)
        rounding = (of_cells @ steps.hazards)[:, :, None]
        is_unseen = (np.abs(errors[:, :, n_shared:]) > rounding).any(axis=2)
        is_past = ~hazards.is_followed(stratum)
        self._note(estimable=is_unseen, past=is_past)
        self.values[at] += np.where(is_unseen | is_past, np.nan, hazards.answers(sums.values))
        self.root[at, :, :n_shared] += errors[:, :, :n_shared]
        if baseline.root is not None and baseline.slopes is not None:
            shared = steps.in_blocks @ baseline.slopes @ root[:, :n_shared]
            self.root[at] += of_cells @ np.hstack([shared, steps.in_blocks @ baseline.root])
            return
        points, times, cells = np.nonzero(of_cells > 0)
        entries = of_cells[points, times, cells] * np.sqrt(steps.variances)[cells]
        rows = at[points] * len(hazards.times) + times
        self.noise.append((entries, rows, cells + steps.cells.start))

    def _note(self, **causes: Booleans) -> None:
        self.curves.causes.update(name for name, where in causes.items() if where.any())

    def estimates(self) -> Estimates:
        values, groups = self.values.ravel(), None
        root = self.root.reshape(len(values), -1)
        root[np.isnan(values)] = np.nan
        if self.curves.hazards.baseline.root is None:
            none = np.empty(0), np.empty(0, np.intp), np.empty(0, np.intp)
            entries, rows, cells = map(np.concatenate, zip(none, *self.noise, strict=True))
            own = sparse.csr_array(
                (entries, (rows, cells)), (len(values), self.curves.hazards.n_cells)
            )
            groups = GroupNoise(own, np.zeros(len(values)), np.zeros(own.shape[1]))
        return Estimates(values, root, groups)


def _over_rows(weights: Floats, errors: Floats) -> Floats:
    """For each point and node, the weighted sum of errors that may be the same in all rows."""
    return weights.sum(axis=2, keepdims=True) * errors if errors.shape[1] == 1 else weights @ errors


def _part(
    predictor: Predictor, sort: Callable[[tuple[Variable, ...]], object], kind: object
) -> Predictor:
    """The terms and offsets whose variables are of this `kind`."""
    terms = tuple(term for term in predictor.all_terms if sort(term.variables) == kind)
    offsets = tuple(own for own in predictor.offsets if sort((own,)) == kind)
    return replace(predictor, all_terms=terms, offsets=offsets)


def _by_stratum(strata: Integers) -> Iterator[tuple[int, Integers]]:
    order = np.argsort(strata, kind="stable")
    codes, starts = np.unique(strata[order], return_index=True)
    members = zip(codes.tolist(), np.split(order, starts[1:]), strict=False)
    return ((code, at) for code, at in members if code >= 0)
