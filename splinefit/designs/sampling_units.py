"""The units that were sampled independently: rows or clusters, and their strata."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import warn_of_similar_levels
from splinefit.data.chunks import add
from splinefit.data.columns import Level, Numbers, Table
from splinefit.data.levels import codes_in, level_text, levels_of
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.response import Response, with_weight
from splinefit.designs.specification import Sampling
from splinefit.designs.survival.episodes import Episodes
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError, counted, listing, warn
from splinefit.records import record
from splinefit.terms.limits import require_matrix
from splinefit.terms.variables import Variable

_FEW_CLUSTERS = 20
_CLUSTER, _STRATUM = "cluster", "stratum"  # no variable's key can be one of these


@record
class Units:
    frames: Source[Table]
    """The rows that have weight."""
    sizes: Integers
    """The number of units in each stratum. A survey counts those outside the fit too."""
    cluster_strata: Integers | None
    """The stratum of each cluster, or None if each row is a unit."""
    is_centred: bool
    df: int | None
    """Of the design. None leaves those of the model."""
    description: str
    episodes: Episodes | None = None
    """If the likelihood couples the rows."""
    is_corrected: bool = True
    """Whether the variance is raised for having few units. In coxph that of clusters is not."""

    @property
    def factors(self) -> Floats:
        """On each stratum's sum of squares."""
        return self.sizes / (self.sizes - 1) if self.df and self.is_corrected else np.ones(1)

    def clusters_of(self, frame: Table) -> Integers:
        return _codes(frame, _CLUSTER)

    def strata_of(self, frame: Table) -> Integers:
        return _codes(frame, _STRATUM)


def _codes(frame: Table, name: str) -> Integers:
    column = frame.columns.get(name)
    assert isinstance(column, Numbers | None)
    return np.zeros(frame.n_rows, np.intp) if column is None else column.values.astype(np.intp)


def sampling_units(
    sampling: Sampling, design: Design, response: Response, training: Training
) -> Units | None:
    """None if the likelihood's own variance is trusted."""
    if not sampling.is_robust:
        return None
    units = _units(sampling, design, response, training)
    if response.follow_up is None:
        return units
    episodes = Episodes.in_training(design, response, training)
    is_corrected = sampling.is_survey or sampling.cov_type == "HC1"
    return replace(units, episodes=episodes, is_corrected=is_corrected)


def _units(sampling: Sampling, design: Design, response: Response, training: Training) -> Units:
    _require_plain_terms(sampling, design, response.outcomes[0].role == "category")
    counting = training.frames.map(with_weight)
    if not (sampling.is_survey or response.cluster):
        return Units(counting, np.ones(1, int), None, False, None, f"robust ({sampling.cov_type})")
    # A unit with no row in the fit still says how a survey's totals vary.
    known = [variable.key for variable in (response.cluster, response.strata) if variable]
    sampled = counting
    if sampling.is_survey:
        sampled = training.rows.map(lambda part: _complete(part.frame, known))
    cells = _Cells.of(sampled, response)
    ids, sizes = cells.occurring(sampled)
    used = cells.occurring(counting)[1] if sampling.is_survey else sizes
    df = int(used.sum() - np.count_nonzero(used))
    _check_sizes(response, cells, sizes, df)
    require_matrix(len(sizes) if ids is None else len(ids), design.size, "Use fewer terms.")

    def numbered(frame: Table) -> Table:
        columns = {_STRATUM: Numbers(cells.strata(frame).astype(float))}
        if ids is not None:
            columns[_CLUSTER] = Numbers(np.searchsorted(ids, cells.ids(frame)).astype(float))
        return frame.with_columns(columns)

    strata = None if ids is None else ids // len(cells.cluster_levels)
    description = _description(sampling, response, sizes)
    return Units(counting.map(numbered), sizes, strata, sampling.is_survey, df, description)


def _complete(frame: Table, keys: list[str]) -> Table:
    own = frame.only(keys)
    return own.take(own.complete())


@record
class _Cells:
    """Clusters are numbered within strata, so that two strata may use the same names."""

    response: Response
    cluster_levels: tuple[Level, ...]
    stratum_levels: tuple[Level, ...]

    @classmethod
    def of(cls, frames: Source[Table], response: Response) -> "_Cells":
        def levels(variable: Variable | None) -> tuple[Level, ...]:
            if variable is None:
                return ("",)
            found = levels_of(frames.map(lambda frame: frame[variable.key]))
            warn_of_similar_levels(found, variable.label)
            return found

        return cls(response, *frames.ask_each(levels, (response.cluster, response.strata)))

    def strata(self, frame: Table) -> Integers:
        return _positions(frame, self.response.strata, self.stratum_levels)

    def ids(self, frame: Table) -> Integers:
        within = _positions(frame, self.response.cluster, self.cluster_levels)
        return self.strata(frame) * len(self.cluster_levels) + within

    def occurring(self, frames: Source[Table]) -> tuple[Integers | None, Integers]:
        """The ids of any clusters, and the number of units in each stratum."""
        count = len(self.stratum_levels)
        if not self.response.cluster:
            return None, frames.reduce(lambda own: np.bincount(self.strata(own), None, count), add)
        ids = frames.reduce(lambda frame: np.unique(self.ids(frame)), np.union1d)
        return ids, np.bincount(ids // len(self.cluster_levels), minlength=count)


def _positions(frame: Table, variable: Variable | None, levels: tuple[Level, ...]) -> Integers:
    if variable is None:
        return np.zeros(frame.n_rows, dtype=np.int64)
    return codes_in(frame[variable.key], levels, variable.label).astype(np.int64)


def _require_plain_terms(sampling: Sampling, design: Design, has_classes: bool) -> None:
    if design.random:
        raise SplinefitError(
            f"{sampling.option} cannot go with the random effect {design.random[0].label}: they "
            "are two ways to allow for rows that vary more than the family says. Use one of them."
        )
    design.refuse_backfitting(f"so it cannot go with {sampling.option}")
    if sampling.is_survey and len(design.predictors) > 1 and not has_classes:
        raise SplinefitError(
            "survey= is for a model of the mean alone, and this one has predictors for "
            f"{listing(own.parameter for own in design.predictors)}. Give one formula, with a "
            "family such as gaussian, gamma or quasipoisson."
        )


def _check_sizes(response: Response, cells: _Cells, sizes: Integers, df: int) -> None:
    unit = f"cluster of {response.cluster.label}" if response.cluster else "row"
    lonely = [level_text(cells.stratum_levels[j]) for j in np.flatnonzero(sizes == 1)]
    if response.strata and lonely:
        which = "The stratum" if len(lonely) == 1 else "Each of the strata"
        raise SplinefitError(
            f"{which} {listing(lonely)} of {response.strata.label} has only one {unit}, so "
            "its variance is unknown. Merge it with a similar stratum. If the data are a "
            "subpopulation, keep the other rows and give them a weight of zero."
        )
    if df == 0:
        raise SplinefitError(
            f"The variance needs several clusters, but the rows that are used have only one {unit}"
            f"{' in each stratum' * bool(response.strata)}. Name another column, or leave it out."
        )
    if response.cluster and sizes.sum() < _FEW_CLUSTERS:
        label = response.cluster.label
        warn(
            f"{label} has only {sizes.sum()} clusters. With under {_FEW_CLUSTERS}, intervals from "
            f"their spread tend to be too narrow. A random effect, (1 | {label}), may do better."
        )


def _description(sampling: Sampling, response: Response, sizes: Integers) -> str:
    text = counted(int(sizes.sum()), "cluster" if response.cluster else "row")
    text += f" of {response.cluster.label}" if response.cluster else ""
    if response.strata:
        noun = "strata" if len(sizes) > 1 else "stratum"
        text += f" in {len(sizes):,} {noun} of {response.strata.label}"
    kind = "design-based" if sampling.is_survey else "cluster-robust"
    return f"{kind} ({'HC1, ' * (sampling.cov_type == 'HC1')}from {text})"
