"""Cross-validation of a partial likelihood (Verweij and van Houwelingen 1993, Stat. Med. 12).

A fold's deviance is what its rows add to that of the fitted rows, under the fit to those. So the
risk sets stay large however small the fold.
"""

import math
from collections.abc import Sequence

import numpy as np

from splinefit.arrays import Booleans, Integers
from splinefit.data.columns import Table
from splinefit.data.levels import combined_codes
from splinefit.data.source import in_memory
from splinefit.designs.response import weights_of, with_weight
from splinefit.designs.survival.episodes import Episodes, with_varying_columns
from splinefit.designs.survival.follow_up import strata_codes
from splinefit.errors import warn
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.survival.coupled import Outcomes
from splinefit.linalg import sums_by
from splinefit.prediction.survival.hazards import follow_up_of
from splinefit.prediction.survival.scores import Predicted
from splinefit.selection.folds import PURPOSE, mean_over_folds, observed_frame
from splinefit.selection.other_rows import predictable


def whole_sets(model: FittedModel, frame: Table) -> Integers | None:
    """Each row's matched set, if it has one. Without other groups, they are what is held out."""
    follow_up = follow_up_of(model)
    if follow_up.start:
        warn(
            "Single rows are held out, though with (start, stop] a subject may have several. Name "
            "the subjects with groups=."
        )
    return strata_codes(frame) if follow_up.stop is None else None


def fold_scores(
    model: FittedModel,
    trials: Sequence[FittedModel],
    folds: Integers,
    scored: Booleans,
    *,
    forward: bool,
) -> tuple[float, float, float]:
    """The mean deviance, its standard error, and the concordance of the pairs within a fold.

    If single rows are held out there are no such pairs, and it is of all of them. `trials` are the
    `model`'s fits without each fold.
    """
    frame, part = observed_frame(model), in_memory(model.rows_for(PURPOSE).rows, PURPOSE)
    table = part.only_kept(part.table).take(weights_of(frame) > 0)
    frame = with_weight(frame)
    deviances, held = [], []
    for fold, trial in enumerate(trials):
        is_fitted = folds < fold if forward else folds != fold
        used = np.flatnonzero(is_fitted | ((folds == fold) & scored))
        known, variables, _ = predictable(trial, table.take(used))
        used = used[known]
        own = frame.take(used).with_columns(variables.columns)
        own = with_varying_columns(trial.design, trial.response, table.take(used), own)
        episodes = Episodes.of(trial.design, trial.response, own)
        predicted = Predicted.of(trial, episodes, trial.predictor)
        is_held = ~is_fitted[used][episodes.rows]
        deviances.append(predicted.deviance() - predicted.take(~is_held).deviance())
        held.append(predicted.take(is_held))
    weights = sums_by(folds[scored], weights_of(frame)[scored], len(trials))
    concordance = _pooled(held, apart=True).concordance()
    if math.isnan(concordance):
        concordance = _pooled(held, apart=False).concordance()
    return *mean_over_folds(np.array(deviances), weights), concordance


def _pooled(parts: Sequence[Predicted], *, apart: bool) -> Predicted:
    columns = zip(*(part.outcomes for part in parts), strict=True)
    outcomes = Outcomes(*(None if own[0] is None else np.concatenate(own) for own in columns))  # type: ignore[arg-type]
    if apart:
        folds = np.repeat(np.arange(len(parts)), [len(part.eta) for part in parts])
        outcomes = outcomes._replace(strata=combined_codes([folds, outcomes.strata]))
    return Predicted(parts[0].likelihood, outcomes, np.concatenate([part.eta for part in parts]))
