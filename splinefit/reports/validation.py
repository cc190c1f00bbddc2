"""A report's chapter on the bootstrap's correction for optimism."""

import math

import pandas as pd

from splinefit.reports.content import Chapter
from splinefit.summaries.document import Section
from splinefit.summaries.numbers import decimals

_NAMES = {
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "c_index": "Concordance (c-index)",
    "brier": "Brier score",
    "coverage": "Coverage of prediction intervals",
    "width": "Width of prediction intervals",
}


def validation_chapter(table: pd.DataFrame) -> Chapter:
    """From the table of `Fit.validate`."""
    scores = table.drop(index="nobs", errors="ignore").dropna(how="all")
    rows = tuple(
        (_name(str(score)), *(decimals(value, _places(own.abs().max())) for value in own))
        for score, own in scores.iterrows()
    )
    text = (
        "The scores were corrected for optimism by the bootstrap"
        + f", with {table.columns.name}" * bool(table.columns.name)
        + ". Each resample repeated the whole fit, with any knots, smoothness and search for "
        "terms. The optimism is the mean of its scores on its own rows, less those on the original "
        "rows."
    )
    header = ("Score", "Apparent", "Optimism", "Corrected")
    return Chapter("Validation", [text], tables=[Section("Scores", header, rows)])


def _name(score: str) -> str:
    return _NAMES.get(score, score.replace("_", " ").capitalize())


def _places(largest: float) -> int:
    """Three, unless the score is in large or small units."""
    if not 0 < largest < math.inf or 0.01 <= largest < 10:
        return 3
    return min(max(3 - math.floor(math.log10(largest)), 0), 12)
