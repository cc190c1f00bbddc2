"""The forest plot of a table of effects, or of several models' tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.errors import SplinefitError
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import GREY, as_text, label, room
from splinefit.plots.drawing.scales import log_scale
from splinefit.plots.effects import SHAPES, Entries, Group, groups_of
from splinefit.plots.recipe import Recipe
from splinefit.records import value_record
from splinefit.summaries.numbers import estimate_texts, p_statement, shared_places

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INCHES_A_LINE = 0.19
_INCHES_ACROSS = 4.5
_MOST_LINES = 200
_INDENT_POINTS = 6
_NAME_LETTERS, _HEADING_LETTERS = 20, 42
"""Longer text is folded, so that the plot still fits a journal's column."""
_TESTS = {"p_interaction": "Interaction", "p_heterogeneity": "Heterogeneity"}
_WIDE = 10
"""An interval this many times the median width does not decide the limits."""


@value_record
class _Line:
    """A variable's heading, or else the estimate in one row of the table."""

    text: str
    row: int | None = None
    is_remark: bool = False

    @property
    def folded(self) -> str:
        return as_text(self.text, _HEADING_LETTERS if self.row is None else _NAME_LETTERS)

    @property
    def height(self) -> float:
        return 1 + 0.75 * self.folded.count("\n")


def forest_inches(table: pd.DataFrame, recipe: Recipe) -> tuple[float, float]:
    return _INCHES_ACROSS, 1.0 + _INCHES_A_LINE * sum(line.height for line in _lines(table, recipe))


def draw_forest(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    """Returns the entries of the models, if there are several."""
    lines, groups = _lines(table, recipe), groups_of(ax, table, recipe.by)
    heights = np.array([line.height for line in lines])
    places = np.cumsum(heights) - heights / 2
    by_row = dict(zip((line.row for line in lines), places, strict=True))
    y = np.array([by_row.get(row, np.nan) for row in range(len(table))])
    ends = table[["estimate", "conf_low", "conf_high"]].to_numpy(dtype=float)
    if recipe.log_y:
        ax.set_xscale("log")
    ax.set(xlim=_limits(ends[np.isfinite(y)], recipe), ylim=(heights.sum() + 0.1, -0.1))
    entries = [
        (_draw_estimates(ax, y, ends, group, shape), group.name)
        for group, shape in zip(groups, itertools.cycle(SHAPES))
    ]
    ax.axvline(recipe.reference or 0, color=GREY, linewidth=0.7, linestyle=(0, (4, 3)), zorder=1)
    letters = room(ax)[0]
    label(ax, x=f"{recipe.y_label} ({recipe.band} interval)", title=recipe.title)
    taken = _write_lines(ax, dict(zip(places, lines, strict=True)), ends)
    _ticks(ax, recipe, max(round(letters * (1 - taken) / 6), 3))
    return entries if recipe.by else []


def _lines(table: pd.DataFrame, recipe: Recipe) -> list[_Line]:
    rows = table.reset_index(drop=True)
    rows = rows[rows["contrast"] != ""]  # a term that has only a test
    are_subgroups = "contrast" not in recipe.x
    if are_subgroups and rows["contrast"].nunique() == 1:
        rows = rows.assign(contrast="")  # the title has it
    variables = rows.groupby("variable", sort=False)
    lines = [line for _, own in variables for line in _lines_of_variable(own, are_subgroups)]
    if not 0 < len(lines) <= _MOST_LINES:
        raise SplinefitError(
            f"A forest plot has from 1 to {_MOST_LINES} lines, and this would have {len(lines):,}. "
            "Give it some rows of the table that have a contrast."
        )
    return lines


def _lines_of_variable(rows: pd.DataFrame, are_subgroups: bool) -> Iterator[_Line]:
    """The contrasts of subgroups are of another variable, so they stay out of its heading."""
    first, contrasts, givens = rows.iloc[0], list(rows["contrast"]), list(rows["given"])
    name = first["label"] if isinstance(first.get("label"), str) else first["variable"]
    if not are_subgroups:
        name, contrasts, givens = _with_shared_words(name, contrasts, givens)
    yield _Line(name)
    texts = pd.Series([", ".join(filter(None, p)) for p in zip(contrasts, givens, strict=True)])
    for text, own in pd.Series(rows.index).groupby(texts, sort=False):  # a line for each model
        yield from (_Line(str(text) * (i == 0), row) for i, row in enumerate(own))
    yield from (_Line(text, is_remark=True) for text in _tests(rows))


def _with_shared_words(
    name: str, contrasts: list[str], givens: list[str]
) -> tuple[str, list[str], list[str]]:
    """What all of a variable's rows share moves to its heading."""
    blanks, are_strata = [""] * len(givens), len(set(givens)) > 1
    if are_strata and len(set(contrasts)) == 1:
        name, contrasts = f"{name}: {contrasts[0]}", blanks
    elif against := _shared_reference(contrasts):
        name, contrasts = name + against, [own.removesuffix(against) for own in contrasts]
    if givens[0] and not are_strata:
        return f"{name}, at {givens[0]}", contrasts, blanks
    if column := _shared_column(givens):
        name, givens = f"{name}, by {column}", [own.removeprefix(f"{column} = ") for own in givens]
    return name, contrasts, givens


def _tests(rows: pd.DataFrame) -> list[str]:
    """Those of the subgroups. For a line or two levels they are one test."""
    found: dict[str, str] = {}
    for column, name in _TESTS.items():
        if column in rows and len(values := rows[column].dropna().unique()) == 1:
            found.setdefault(p_statement(values[0]), name)
    return [f"{name} {statement}" for statement, name in found.items()]


def _shared_reference(contrasts: list[str]) -> str:
    """Such as " vs placebo", unless there is one contrast that fits its line."""
    if len(set(contrasts)) == 1 and len(contrasts[0]) <= _NAME_LETTERS:
        return ""
    ending = "".join(contrasts[0].rpartition(" vs ")[1:])
    return ending if all(own.endswith(ending) and own != ending for own in contrasts) else ""


def _shared_column(givens: list[str]) -> str:
    column = givens[0].partition(" = ")[0]
    is_shared = all(own.startswith(f"{column} = ") and own.count(" = ") == 1 for own in givens)
    return column if is_shared else ""


def _limits(ends: Any, recipe: Recipe) -> tuple[float, float]:
    """They hold the estimates and no effect, but not an interval that would flatten the rest."""
    with np.errstate(all="ignore"):
        values = np.log(ends) if recipe.log_y else ends
        widths = values[:, 2] - values[:, 1]
    known = np.isfinite(widths) & (widths > 0)
    usual = widths <= _WIDE * np.median(widths[known]) if known.any() else known
    shown = np.r_[0.0, values[:, 0], values[usual].ravel()]
    shown = shown[np.isfinite(shown)]
    margin = 0.06 * (np.ptp(shown) or 1.0)
    low, high = shown.min() - margin, shown.max() + margin
    return (math.exp(max(low, -700)), math.exp(min(high, 700))) if recipe.log_y else (low, high)


def _draw_estimates(ax: Axes, y: Any, ends: Any, group: Group, shape: str) -> Any:
    """An interval that runs off the panel ends in an arrow."""
    y, (x, low, high), (left, right) = y[group.rows], ends[group.rows].T, ax.get_xlim()
    ax.hlines(y, *np.clip([low, high], left, right), color=group.colour, linewidth=1.2)
    for is_beyond, edge, arrow in ((low < left, left, "<"), (high > right, right, ">")):
        if is_beyond.any():
            at = np.full(is_beyond.sum(), edge)
            marks.points(ax, at, y[is_beyond], colour=group.colour, marker=arrow, clip_on=False)
    return marks.points(ax, x, y, colour=group.colour, marker=shape, markersize=4.5)


def _write_lines(ax: Axes, lines: dict[float, _Line], ends: Any) -> float:
    """Names down the left and numbers down the right. Returns the share of the width they take."""
    rows = {place: line for place, line in lines.items() if line.row is not None}
    names = [line.folded for line in rows.values()]
    ax.set_yticks(list(rows), names, fontsize="small", horizontalalignment="left")
    ax.spines[["left", "top", "right"]].set_visible(False)
    left = _widest_points(ax, ax.get_yticklabels()) + 6
    ax.tick_params(axis="y", length=0, pad=left)
    at_edge: dict[str, Any] = {
        "xycoords": ax.get_yaxis_transform(),
        "textcoords": "offset points",
        "fontsize": "small",
        "verticalalignment": "center",
    }
    between = " to " if (ends < 0).any() else "\N{EN DASH}"  # which a minus sign would confuse
    decimals = shared_places(ends)
    numbers = [
        ax.annotate(_numbers(ends[line.row], between, decimals), (1, place), (6, 0), **at_edge)
        for place, line in rows.items()
    ]
    blank = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
    for place, line in lines.items():
        if line.row is None:
            shift = -left if line.is_remark else -left - _INDENT_POINTS
            style: Any = {"style": "italic"} if line.is_remark else {"weight": "bold"}
            ax.annotate(line.folded, (0, place), (shift, 0), bbox=blank, **style, **at_edge)
    return (left + _widest_points(ax, numbers)) / (72 * ax.bbox.width / ax.figure.dpi)


def _widest_points(ax: Axes, texts: list[Any]) -> float:
    return max(text.get_window_extent().width for text in texts) * 72 / ax.figure.dpi


def _numbers(ends: Any, between: str, decimals: int) -> str:
    estimate, interval = estimate_texts(ends[0], ends[1], ends[2], decimals)
    return f"{estimate} ({interval.replace(' to ', between)})" if estimate else "not estimable"


def _ticks(ax: Axes, recipe: Recipe, most: int) -> None:
    if recipe.log_y:
        log_scale(ax.xaxis, most)
    else:
        ax.locator_params(axis="x", nbins=most)
    ax.tick_params(axis="x", labelsize="small")
