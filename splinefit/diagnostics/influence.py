"""Rows that disagree with the rest, and that move the fit."""

from collections.abc import Callable

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.designs.response import weights_of
from splinefit.diagnostics.rows import FittedRows
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Verdict
from splinefit.errors import counted, listing
from splinefit.records import record

CHECK = "influential rows"
MATERIAL_SHIFT = 1.0
_SURPRISING = 0.001
"""The p-value that suffices for a row whose Cook's distance is above 1."""


@record
class Influence:
    shifts: Floats
    """The most that leaving out each row would move any estimate, in its standard errors."""
    p_values: Floats
    """Of each row as an outlier."""
    flagged: Integers
    """The influential rows, the worst first."""


def measure_influence(rows: FittedRows) -> Influence:
    """By one step from the fit, at the same smoothness. For least squares a shift is DFFITS."""
    model, slack = rows.model, rows.slack
    repeats = weights_of(rows.frame) / rows.precisions
    # A row that has a coefficient to itself, such as a level's only row, has no residual to judge.
    squares = np.where(slack > 1e-6, rows.pearson**2, 0.0)
    df = max(model.df_resid - 1, 1)
    total = rows.trust @ squares
    scales = np.maximum(total - rows.trust * squares / slack, 1e-12 * total + 1e-300) / df
    if (known := model.likelihood.known_scale) is not None:
        scales = np.maximum(np.mean(repeats) * known, 0 if rows.is_binary else scales)
    shifts = np.sqrt(squares * rows.shared_leverage / scales) / slack
    # The fall in deviance without the row (Williams 1987) is nearer to normal than Pearson's.
    deviances = rows.residuals("deviance", weights_of(rows.frame)) ** 2
    if rows.has_normal_innovations:
        deviances = squares
    falls = (deviances + squares * rows.leverage / slack) / scales * (np.mean(repeats) / repeats)
    p_values = special.fdtrc(1, df, falls)
    return flag_rows(shifts, p_values, rows.shared_leverage.sum())


def flag_rows(shifts: Floats, p_values: Floats, edf: float) -> Influence:
    is_outlier = (p_values * len(shifts) < FALSE_ALARMS) & (shifts > MATERIAL_SHIFT)
    is_dominant = (p_values < _SURPRISING) & (shifts**2 > max(edf, 1))
    flagged = np.flatnonzero(is_outlier | is_dominant)
    return Influence(shifts, p_values, flagged[np.argsort(-shifts[flagged], kind="stable")])


def check_influence(influence: Influence, names_of: Callable[[Integers], list[object]]) -> Verdict:
    flagged = influence.flagged
    worst = flagged[0] if len(flagged) else np.argmax(influence.shifts)
    shift = float(influence.shifts[worst])
    p_value = min(1.0, float(influence.p_values[worst]) * len(influence.shifts))
    if not len(flagged):
        return Verdict(CHECK, "", shift, p_value)
    finding = (
        f"{counted(len(flagged), 'row')} far from the rest can move an estimate by up to "
        f"{shift:.1f} standard errors: index {listing(names_of(flagged), 5)}."
    )
    remedy = "Look for errors in those rows. If they are right, report the fit with and without."
    return Verdict(CHECK, "", shift, p_value, finding, remedy)


def cooks_distances(rows: FittedRows) -> Floats:
    """As in R, with the total edf for the number of coefficients. NaN where the leverage is 1."""
    model = rows.model
    distances = (rows.pearson / rows.slack) ** 2 * rows.leverage
    return np.where(rows.slack > 1e-6, distances, np.nan) / (
        model.scale * model.posterior.edf.sum()
    )
