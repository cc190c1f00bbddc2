"""The independent units of a model's rows, and bootstrap samples of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.response import weights_of
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.records import record
from splinefit.terms.variables import Variable

_FEW_GROUPS = 10


@record
class Resample:
    rows: Integers
    copies: Integers
    """Which draw each row came from. A group that is drawn twice is two groups."""
    weights: Floats


@record
class Groups:
    """Each row's group, numbered from 0, and what the groups are called."""

    codes: Integers
    name: str

    @classmethod
    def of(cls, variables: Sequence[Variable], frame: Table) -> "Groups":
        codes = crossed(*(variable.codes(frame) for variable in variables))
        return cls(codes, ":".join(variable.label for variable in variables))

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def lie_within(self, others: "Groups") -> bool:
        return bool(crossed(self.codes, others.codes).max() == self.codes.max())


def crossed(*factors: Integers) -> Integers:
    """Numbers the combinations in the order in which they occur, so that no name matters."""
    codes = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in factors:
        codes = pd.factorize(codes * (int(factor.max()) + 2) + factor)[0]
    return codes


def matched_by(model: FittedModel) -> tuple[Variable, ...]:
    """The ids of any matched sets. A Cox model's strata are not drawn, as a factor's are not."""
    follow_up = model.response.follow_up
    return follow_up.strata if follow_up and follow_up.stop is None else ()


def id_variables(model: FittedModel) -> list[Variable]:
    """All that `dependent_groups` may read."""
    response = model.response
    ids = response.cluster, response.strata, response.series.by if response.series else None
    random = (variable for term in model.design.random for variable in term.group_variables)
    return [*filter(None, ids), *matched_by(model), *random]


def dependent_groups(model: FittedModel, frame: Table) -> Groups | None:
    """The outermost groups within which the model says that rows are dependent.

    Of crossed ones, those that cannot be split come first, and then those that are most in number.
    """
    response = model.response
    if response.cluster:
        nested = Groups.of([*filter(None, [response.strata]), response.cluster], frame)
        return Groups(nested.codes, response.cluster.label)
    ids = (response.series.by,) if response.series and response.series.by else matched_by(model)
    whole = [Groups.of(ids, frame)] if ids else []
    random = [Groups.of(term.group_variables, frame) for term in model.design.random]
    found = [*whole, *sorted(random, key=lambda groups: -groups.count)]
    outermost = found[0] if found else None
    for groups in found:
        if outermost and groups.count < outermost.count and outermost.lie_within(groups):
            outermost = groups
    return outermost


@record
class Bootstrap:
    """Of rows that have weight."""

    units: Groups
    weights: Floats
    """The prior weights, without any trials."""
    strata: Integers | None
    """Of each unit, in a survey."""
    are_frequencies: bool
    """Whether a weight counts observations, each of which is drawn on its own."""

    @classmethod
    def of(cls, model: FittedModel, frame: Table, groups: Groups | None) -> "Bootstrap":
        """Without `groups`, the model's own are drawn, or else its rows."""
        response, is_survey = model.response, model.specification.sampling.is_survey
        groups = groups or dependent_groups(model, frame)
        _check_groups(model, groups)
        units = groups or Groups(np.arange(frame.n_rows), "")
        prior = response.weights
        weights = prior.values(frame) / response.weight_unit if prior else np.ones(frame.n_rows)
        strata = np.zeros(units.count, dtype=np.int64) if is_survey else None
        if strata is not None and response.strata:
            strata[units.codes] = response.strata.codes(frame)
        repeats = response.weights_repeat_rows and len(response.outcomes) == 1
        are_whole = (weights % 1 == 0).all() and (weights_of(frame) > 1).any()
        return cls(
            units, weights, strata, bool(repeats and are_whole and not (groups or is_survey))
        )

    @property
    def description(self) -> str:
        if self.are_frequencies:
            return counted(int(self.weights.sum()), "observation")
        if not self.units.name:
            return counted(self.units.count, "row")
        return f"{counted(self.units.count, 'group')} of {self.units.name}"

    def draw(self, rng: np.random.Generator) -> Resample:
        if self.are_frequencies:
            counts = rng.multinomial(int(self.weights.sum()), self.weights / self.weights.sum())
            rows = np.flatnonzero(counts)
            return Resample(rows, rows, counts[rows].astype(float))
        drawn, factors = self._draw_units(rng)
        sizes = np.bincount(self.units.codes)
        copies = np.repeat(np.arange(len(drawn)), sizes[drawn])
        ends = sizes.cumsum()[drawn] - sizes[drawn].cumsum()
        rows = np.argsort(self.units.codes, kind="stable")[ends[copies] + np.arange(len(copies))]
        return Resample(rows, copies, self.weights[rows] * factors[copies])

    def _draw_units(self, rng: np.random.Generator) -> tuple[Integers, Floats]:
        """With a factor on each one's weights.

        A stratum of n gives n - 1 (Rao and Wu 1988, JASA 83, 231-241): where n is 2, as it often
        is, drawing n would show only half of the variance.
        """
        count = self.units.count
        if self.strata is None:
            return rng.integers(count, size=count), np.ones(count)
        strata = crossed(self.strata)
        sizes = np.bincount(strata)
        n_drawn = np.maximum(sizes - 1, 1)
        own = np.repeat(np.arange(len(sizes)), n_drawn)
        places = (sizes.cumsum() - sizes)[own] + rng.integers(sizes[own])
        return np.argsort(strata, kind="stable")[places], (sizes / n_drawn)[own]


def _check_groups(model: FittedModel, groups: Groups | None) -> None:
    if groups is None and model.correlation:
        raise SplinefitError(
            "The rows are one series with correlation=, so none can be resampled on its own. Give "
            "long stretches of it, such as years, as groups=, or use cross_validate(time=...)."
        )
    if groups is None and model.response.follow_up and model.response.follow_up.start:
        warn(
            "Single rows are resampled, though with (start, stop] a subject may have several. "
            "Name the subjects with groups=."
        )
    if groups and groups.count == 1:
        raise SplinefitError(
            f"All the rows are in one group of {groups.name}, so there is nothing to resample. "
            "Name smaller groups with groups=."
        )
    if groups and groups.count < _FEW_GROUPS:
        warn(
            f"Only {groups.count} groups of {groups.name} are resampled, so the optimism is rough. "
            "If the model will predict for those same groups, name smaller units with groups=."
        )
