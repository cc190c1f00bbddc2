"""The baseline hazard, gathered for the times that a question is about."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.sampling_units import Units, sampling_units
from splinefit.designs.survival.episodes import interval_of, time_column
from splinefit.designs.survival.follow_up import FollowUp, level_codes
from splinefit.errors import collecting_notes
from splinefit.fitting.coupled.baseline import Baseline, estimate_baseline
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.survival.risk_sets import SAME_TIME
from splinefit.linalg import sums_by
from splinefit.prediction.survival.residuals import fitted_sets
from splinefit.records import record

_MOST_STEPS = 500
"""Event times of the area under a curve. Beyond them, neighbours take their mean hazard."""


def has_times(model: FittedModel) -> bool:
    return bool(model.response.follow_up and model.response.follow_up.stop)


def follow_up_of(model: FittedModel) -> FollowUp:
    assert model.response.follow_up is not None
    return model.response.follow_up


def varying_time(model: FittedModel) -> str:
    """The column of the time, if some terms vary with it. It has no effect of its own."""
    follow_up = model.response.follow_up
    return str(time_column(follow_up)) if follow_up and follow_up.interval_ends is not None else ""


def typical_times(model: FittedModel) -> Floats:
    """Near the quartiles of the event times, to two digits."""
    times = follow_up_of(model).interval_times
    assert times is not None
    return np.unique([float(f"{own:.2g}") for own in np.quantile(times, [0.25, 0.5, 0.75])])


def units_of(model: FittedModel) -> Units | None:
    training = model.rows_for("a robust variance")
    with collecting_notes(warn=False):  # the fit has said them
        return sampling_units(model.specification.sampling, model.design, model.response, training)


def baseline_of(model: FittedModel) -> Baseline:
    """`model` has the covariance that it was fitted with."""
    if model.kept_baseline is not None:
        return model.kept_baseline
    training, design = model.rows_for("the baseline hazard"), model.design
    if "baseline" not in training.summaries:
        sets, units = fitted_sets(model, "the baseline hazard"), units_of(model)
        found = estimate_baseline(sets, design, follow_up_of(model), model.posterior, units)
        training.summaries["baseline"] = found
    baseline: Baseline = training.summaries["baseline"]
    return baseline


def event_times(baseline: Baseline, most: int, until: float = np.inf) -> Floats:
    """The distinct ones, or if there are more than `most`, some by rank and some evenly spaced."""
    times = np.unique(baseline.times[baseline.times <= until])
    if len(times) <= most:
        return times
    by_rank = times[np.linspace(0, len(times) - 1, most // 2).astype(int)]
    return np.union1d(by_rank, np.linspace(times[0], times[-1], most // 2))


class Steps(NamedTuple):
    """One stratum's *cells*: its event times, added up between one edge and the next."""

    cells: slice
    accrued: Floats
    """A row a node: the share of each cell's hazard that has accrued there."""
    intervals: Integers
    hazards: Floats
    variances: Floats
    in_blocks: sparse.csr_array
    """A row a cell: its hazard in each of the baseline's blocks."""


@record
class Hazards:
    """An answer at each of the `times` is a weighted sum of survival at some *nodes*.

    They are those times, or for the area under the curve the stretches between the edges.
    """

    model: FittedModel
    baseline: Baseline
    times: Floats
    is_area: bool

    @cached_property
    def interval_times(self) -> Floats | None:
        """Of the intervals that the times reach, if some terms vary with time."""
        follow_up = follow_up_of(self.model)
        if follow_up.interval_ends is None or follow_up.interval_times is None:
            return None
        last = interval_of(follow_up.interval_ends, self.times).max()
        return follow_up.interval_times[: last + 1]

    @property
    def n_intervals(self) -> int:
        return 1 if self.interval_times is None else len(self.interval_times)

    @cached_property
    def edges(self) -> Floats:
        last, ends = self.times.max(), follow_up_of(self.model).interval_ends
        parts = [self.times, np.empty(0) if ends is None else ends[ends < last]]
        if self.is_area:
            parts.append(event_times(self.baseline, _MOST_STEPS, last))
        return np.unique(np.concatenate(parts))

    @property
    def n_nodes(self) -> int:
        return len(self.edges if self.is_area else self.times)

    @property
    def n_cells(self) -> int:
        return len(self._cells[1])

    def answers(self, at_nodes: Floats) -> Floats:
        """Along the second axis, from nodes to times."""
        if not self.is_area:
            return at_nodes
        widths = np.diff(self.edges, prepend=0.0).reshape(-1, *[1] * (at_nodes.ndim - 2))
        return np.cumsum(widths * at_nodes, axis=1)[:, np.searchsorted(self.edges, self.times)]

    def strata_of(self, frame: Table) -> Integers:
        """-1 if a value is missing, or if the fit had no such combination."""
        if not (strata := self.model.design.strata):
            return np.zeros(frame.n_rows, np.intp)
        return self._levels.get_indexer(pd.MultiIndex.from_arrays([*level_codes(strata, frame).T]))

    def is_followed(self, stratum: int) -> np.ndarray:
        return self.times <= self.baseline.ends[stratum] * (1 + SAME_TIME)

    def steps(self, stratum: int) -> Steps:
        _, strata, places = self._cells
        cells = slice(*np.searchsorted(strata, [stratum, stratum + 1]))
        hazards, variances, early, in_blocks = (own[cells] for own in self._sums)
        places, ends = places[cells], follow_up_of(self.model).interval_ends
        if self.is_area:
            nodes = np.arange(len(self.edges))[:, None]
            accrued = (nodes > places) + (nodes == places) * early / hazards
        else:
            accrued = (self.times[:, None] >= self.edges[places]).astype(float)
        intervals = 0 * places if ends is None else interval_of(ends, self.edges[places])
        return Steps(cells, accrued, intervals, hazards, variances, in_blocks)

    @cached_property
    def _levels(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([*self.baseline.levels.T])

    @cached_property
    def _cells(self) -> tuple[Integers, Integers, Integers]:
        """The cell of each event time, and the stratum and the last edge of each cell."""
        baseline, count = self.baseline, len(self.edges) + 1
        places = np.searchsorted(self.edges * (1 + SAME_TIME), baseline.times)
        keys = baseline.strata.astype(np.int64) * count + places
        used = np.unique(keys[places < count - 1])
        cells = np.where(places < count - 1, np.searchsorted(used, keys), -1)
        return cells, used // count, used % count

    @cached_property
    def _sums(self) -> tuple[Floats, Floats, Floats, sparse.csr_array]:
        """The third is each cell's accrued hazard, averaged over the time between its edges."""
        baseline, (cells, _, places), count = self.baseline, self._cells, self.n_cells
        used = cells >= 0
        cells, hazards = cells[used], baseline.hazards[used]
        widths = np.maximum(np.diff(self.edges, prepend=0.0), np.finfo(float).tiny)[places[cells]]
        after = np.maximum(self.edges[places[cells]] - baseline.times[used], 0) / widths
        entries = hazards, (cells, baseline.blocks[used])
        return (
            sums_by(cells, hazards, count),
            sums_by(cells, baseline.variances[used], count),
            sums_by(cells, hazards * after, count),
            sparse.csr_array(entries, (count, len(baseline.means))),
        )
