"""A reference grid whose rows are means over a population: regression standardisation.

Each row of the population is given the named values and keeps its others, its offset and its own
groups' effects. The means are averaged first, and any link is applied to that average, so a
contrast on the logit scale is a marginal log odds ratio (Lane and Nelder 1982, Biometrics 38).
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import KW_ONLY, field, fields, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Table
from splinefit.data.source import InMemory
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError
from splinefit.inference.estimates import Estimates, scaled
from splinefit.likelihoods.links import Identity, Link, Log
from splinefit.prediction.averages.means import Means, means_over
from splinefit.prediction.averages.population import Population, weights_of_rows
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.reference_grid import Members, ReferenceGrid, where_defined
from splinefit.prediction.valid_means import MeanRange
from splinefit.records import record

_REMEMBERED = 3
"""Sets of points. A simultaneous band asks for the same ones twice, and a test asks again."""


@record
class AveragedGrid(ReferenceGrid):
    """Its rows still hold typical values of the other columns, which no estimate uses."""

    _: KW_ONLY
    population: Population
    setting: Setting
    scale: Link
    """What is applied to each mean."""
    _means: dict[bytes, Means] = field(default_factory=dict)
    _samples: list[Table] = field(default_factory=list)

    @classmethod
    def over(cls, grid: ReferenceGrid, population: Population, setting: Setting) -> "AveragedGrid":
        plain: dict[str, Any] = {own.name: getattr(grid, own.name) for own in fields(ReferenceGrid)}
        return cls(**plain, population=population, setting=setting, scale=grid.model.link)

    @property
    def shown(self) -> tuple[str, ...]:
        return tuple(name for name in self.axes if name in self.setting.of_points)

    @property
    def averaged_over(self) -> str:
        within = " and ".join(map(self.model.label_of, self.setting.subgroups))
        return self.population.description + f", within each {within}" * bool(within)

    @property
    def trial(self) -> "AveragedGrid":
        few = replace(self.population, rows=InMemory(self._sample))
        subgroups = self.setting.subgroups
        setting = replace(self.setting, subgroups=(), imposed=(*self.setting.imposed, *subgroups))
        return replace(self, population=few, setting=setting, _means={})

    def changing_with(self, name: str, scale: str = "link") -> "AveragedGrid":
        """With every term, since none cancels from a mean. The `scale` may also be "log"."""
        return replace(
            self, scale={"response": Identity(), "log": Log()}.get(scale, self.model.link)
        )

    # Its rows.

    def inputs(self, rows: Table) -> Table:
        columns: dict[str, Column] = {name: rows[name] for name in self.setting.subgroups}
        for variable in (v for v in self.model.design.variables if self.setting.moves([v])):
            if self.setting.imposes([variable]):
                columns[variable.key] = where_defined(variable, rows)
            else:
                names = self.setting.of_points if self.setting.derived else variable.columns
                columns |= {name: rows[name] for name in names if name in self.setting.of_points}
        return Table(columns, rows.n_rows)

    def members(self, rows: Table) -> Iterator[Members]:
        """The points themselves, and then a sample for the terms that also use other columns."""
        setting = self.setting
        yield from self._plain(setting.of_points).members(rows)
        if not self._partners:
            return
        sample, weights = self._sample, np.tile(weights_of_rows(self._sample), (rows.n_rows, 1))
        for name in setting.subgroups:
            weights *= stored(rows[name])[:, None] == stored(sample[name])
        of, own = np.nonzero(weights)
        points = rows.take(of)
        taken = {name: sample[name].take(own) for name in self._partners}
        paired = setting.applied(points, points.with_columns(taken))
        grid = self._plain([*setting.of_points, *self._partners])
        yield Members(grid, paired, of, weights[of, own] / weights.sum(axis=1)[of])

    def _plain(self, columns: Collection[str]) -> ReferenceGrid:
        """With the terms and offsets that use no other columns."""
        terms = tuple(term for term in self.terms if set(term.data_columns) <= set(columns))
        offsets = tuple(own for own in self.offsets if set(own.columns) <= set(columns))
        return ReferenceGrid(self.model, terms, offsets, self.axes, self.named)

    @property
    def _partners(self) -> list[str]:
        """The rows' own columns that share a term with one that is set."""
        uses = [*(term.data_columns for term in self.terms), *(own.columns for own in self.offsets)]
        shared = {name for own in uses if self.setting.moving.intersection(own) for name in own}
        shared |= {name for _, table in self.setting.derived for name in table.factors}
        fixed = (*self.setting.imposed, *self.setting.subgroups)
        return [name for name in self.population.columns if name in shared and name not in fixed]

    @property
    def _sample(self) -> Table:
        if not self._samples:
            names = self._partners and [*self._partners, *self.setting.subgroups]
            self._samples.append(self.population.sample(names))
        return self._samples[0]

    # Its estimates.

    def as_fitted(self, rows: Table) -> Estimates:
        found = self._at(rows).estimates
        if self.scale.name == "log" != self.model.link.name and (found.values <= 0).any():
            raise SplinefitError(
                "A ratio needs means above zero, and some of these are not. Leave out "
                "exponentiate= for their difference."
            )
        with np.errstate(all="ignore"):
            values = self.scale.link(found.values)
            return replace(scaled(found, 1 / self.scale.slope(values)), values=values)

    def is_estimable(self, rows: Table, weights: sparse.csr_array | None = None) -> Booleans:
        null_space = self.model.posterior.null_space
        combined = sparse.eye_array(rows.n_rows, format="csr") if weights is None else weights
        if null_space is None or not null_space.size:
            return np.ones(combined.shape[0], dtype=bool)
        found = self._at(rows)
        if self.model.link.name == self.scale.name == "identity" and not self.model.quantity:
            rounding = abs(combined).sum(axis=1)[:, None]
            return ~(np.abs(combined @ found.along_null_space) > rounding).any(axis=1)
        return abs(combined) @ ~found.is_estimable == 0  # no combination of means is linear

    def _at(self, rows: Table) -> Means:
        """Each distinct point is worked out once, though a reference comes with every row."""
        points = rows.only(self.setting.of_points)
        values = np.column_stack([stored(column) for column in points.columns.values()])
        distinct, firsts, places = np.unique(values, True, True, axis=0)
        if (found := self._means.get(key := distinct.tobytes())) is None:
            model, quantity = self.model, self.model.quantity
            found = self._means[key] = means_over(
                model,
                model.design.separated(model.predictor) if quantity else [model.predictor],
                quantity.values_and_gradient if quantity else partial(_mean, MeanRange.of(model)),
                self.population,
                self.setting,
                points.take(firsts),
            )
            for old in list(self._means)[:-_REMEMBERED]:
                self._means.pop(old, None)
        return found.take(places.ravel())


def _mean(valid: MeanRange, eta: Floats) -> tuple[Floats, Floats]:
    means, slopes = valid.means_and_slopes(eta)
    return means[0], slopes


def subgroups_among(grid: ReferenceGrid, groups: Mapping[str, Column]) -> list[str]:
    """The columns whose values pick out rows. A number with many values is set instead."""

    def picks_rows(name: str) -> bool:
        axis = grid.axes[name]
        known = stored(axis.marginal.values)
        has_few = len(axis.groups()) == axis.marginal.n_distinct
        return axis.is_factor or (has_few and bool(np.isin(stored(groups[name]), known).all()))

    return list(filter(picks_rows, groups))
