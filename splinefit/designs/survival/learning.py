"""Learn a model whose rows are compared in sets, and check that there is something to compare."""

from dataclasses import replace

import numpy as np

from splinefit.data.columns import Table
from splinefit.data.levels import levels_of
from splinefit.data.source import Source, in_memory
from splinefit.designs.design import Design
from splinefit.designs.grouping import Grouping, total_size
from splinefit.designs.response import Response, with_weight, y_of
from splinefit.designs.survival.episodes import learn_intervals
from splinefit.designs.survival.follow_up import PURPOSE, strata_codes
from splinefit.errors import SplinefitError, about, counted, listing, note, warn
from splinefit.terms.limits import MOST_FRAILTIES, require_size
from splinefit.terms.variables import Variable


def with_sets(design: Design, response: Response, frames: Source[Table]) -> tuple[Design, Response]:
    """With any intervals of time. The information is dense, so no groups are eliminated."""
    if (follow_up := response.follow_up) is None:
        return design, response
    frame = with_weight(in_memory(frames, PURPOSE))
    _check_terms(design)
    if follow_up.stop is None:
        _check_matched_sets(response, frame)
    else:
        _warn_of_empty_strata(response, frame)
        design = replace(design, strata=tuple(_learned(own, frames) for own in follow_up.strata))
    response = replace(response, follow_up=learn_intervals(design, follow_up, frame))
    return replace(design, given_grouping=Grouping()), response


def _learned(strata: Variable, frames: Source[Table]) -> Variable:
    return replace(strata, levels=levels_of(frames.map(lambda frame: frame[strata.key])))


def _check_terms(design: Design) -> None:
    design.refuse_backfitting(
        "which takes the rows to be independent, and here they are compared in sets"
    )
    with about(listing(term.label for term in design.random)):
        remedy = (
            "In a Cox or conditional logistic model the information of all the groups is dense. "
            "Merge groups, or use cluster= or strata()."
        )
        require_size(total_size(design.random), remedy, most=MOST_FRAILTIES)


def _warn_of_empty_strata(response: Response, frame: Table) -> None:
    assert response.follow_up is not None
    codes, rows = np.unique(strata_codes(frame), return_index=True)
    if len(empty := rows[np.bincount(strata_codes(frame), y_of(frame))[codes] == 0]):
        names = response.follow_up.stratum_names(frame.take(empty))
        warn(
            f"There are no events where {response.follow_up.strata_label} is {listing(names)}. "
            "Such a stratum says nothing of the hazard ratios, and its survival curve stays at 1. "
            "Merge it with another."
        )


def _check_matched_sets(response: Response, frame: Table) -> None:
    assert response.follow_up is not None
    label, sets = response.follow_up.strata_label, strata_codes(frame)
    sizes, cases = np.bincount(sets), np.bincount(sets, y_of(frame))
    n_sets, n_mixed = np.count_nonzero(sizes), np.count_nonzero((cases > 0) & (cases < sizes))
    if n_mixed == 0:
        raise SplinefitError(
            f"No set of {label} has both a case and a control, so there is nothing to compare. "
            "strata() names the column that the matched rows share."
        )
    if n_mixed < n_sets:
        note(
            f"{counted(int(n_sets - n_mixed), 'set')} of {label} with no case or no control, out "
            f"of {n_sets:,}, cannot tell anything."
        )
