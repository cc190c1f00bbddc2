"""Figures, panels and their text. Nothing here changes matplotlib's global settings."""

from __future__ import annotations

import contextlib
import functools
import math
import textwrap
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np

from splinefit.errors import SplinefitError, counted
from splinefit.summaries.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which stay apart under colour blindness. Yellow is too faint."""
GREY = "#595959"

_SINGLE_INCHES = (4.5, 3.4)
_PANEL_INCHES = (3.3, 2.8)
"""Text of 10 points is still 7 with one panel in 85 mm, and 6.5 with three in 170."""
_MOST_PANELS = 60
_LETTERS_AN_INCH = 13
_COLUMN_LETTERS = 44
"""Across a journal's column. A panel's keys fit that, in case the figure is narrowed to it."""
_BESIDE, _BELOW = "legend beside", "legend below"
_MOST_BELOW = 10
_GLUED = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"

_P = ParamSpec("_P")
_T = TypeVar("_T")
_drawing = threading.RLock()
_is_off_screen = ContextVar("is_off_screen", default=False)


def one_at_a_time(draw: Callable[_P, _T]) -> Callable[_P, _T]:
    """Make threads take turns to draw.

    matplotlib's settings and its list of figures belong to the whole process. So do the warning
    filters, which it and pandas swap for a moment, and which two threads can put back wrongly.
    """

    @functools.wraps(draw)
    def locked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with _drawing:
            return draw(*args, **kwargs)

    return locked


@contextlib.contextmanager
def off_screen() -> Iterator[None]:
    """Figures made inside the block are unknown to pyplot, so they have no window to close."""
    token = _is_off_screen.set(True)
    try:
        yield
    finally:
        _is_off_screen.reset(token)


def panels(
    count: int = 1,
    ax: Any = None,
    *,
    columns: int | None = None,
    inches: tuple[float, float] | None = None,
    solid: Sequence[int] = (),
) -> tuple[Figure, list[Axes]]:
    """`count` Axes: the user's `ax`, or else a new grid. Those at `solid` have three dimensions."""
    figure, axes = _new(count, columns, inches, solid) if ax is None else _given(count, ax, solid)
    vars(figure)["_repr_mimebundle_"] = functools.partial(_leave_notebook_queue, figure)
    return figure, axes


def _new(
    count: int, columns: int | None, inches: tuple[float, float] | None, solid: Sequence[int]
) -> tuple[Figure, list[Axes]]:
    if count > _MOST_PANELS:
        raise SplinefitError(
            f"This figure would have {count:,} panels, and the limit is {_MOST_PANELS}. Draw "
            "fewer terms at a time, or put the levels of a by= factor together with overlay=True."
        )
    columns = columns or (2 if count == 4 else min(count, 3 if count <= 12 else 4))
    rows = math.ceil(count / columns)
    width, height = inches or (_SINGLE_INCHES if count == 1 else _PANEL_INCHES)
    figure = _blank_figure((columns * width, rows * height))
    grid = figure.add_gridspec(rows, columns, wspace=0.05, hspace=0.05)
    axes = [
        figure.add_subplot(grid[i], projection="3d" if i in solid else None) for i in range(count)
    ]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _blank_figure(inches: tuple[float, float]) -> Figure:
    if _is_off_screen.get():
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        return FigureCanvasAgg(Figure(figsize=inches, layout="constrained")).figure
    import matplotlib.pyplot as plt

    return plt.figure(figsize=inches, layout="constrained")


def _given(count: int, ax: Any, solid: Sequence[int]) -> tuple[Figure, list[Axes]]:
    from matplotlib.axes import Axes

    axes = list(np.ravel(np.asarray(ax, dtype=object)))
    if strangers := [type(panel).__name__ for panel in axes if not isinstance(panel, Axes)]:
        raise SplinefitError(f"ax must be a matplotlib Axes, or several, not {strangers[0]}.")
    if len(axes) < count:
        raise SplinefitError(
            f"This figure has {counted(count, 'panel')}, but ax= has {len(axes)}. Give an Axes for "
            "each, or draw less at a time."
        )
    for i, panel in enumerate(axes[:count]):
        if (panel.name == "3d") != (i in solid):
            need = "with" if i in solid else "without"
            raise SplinefitError(f'Panel {i + 1} needs an Axes made {need} projection="3d".')
    return axes[0].figure.figure, axes[:count]  # the second step leaves a SubFigure


def _leave_notebook_queue(figure: Figure, **_: object) -> dict[str, Any]:
    """A notebook shows a cell's value and then every open figure, which would show it twice."""
    import matplotlib.pyplot as plt

    if "inline" in plt.get_backend():
        plt.close(figure)
    return {}


def as_text(value: object, width: int | None = None, *, lines: int = 3) -> str:
    """Text that is never read as mathematics, folded to `width` letters and cut after `lines`."""
    text = "\n".join(map(printable, str(value).split("\n")))
    if width is not None:
        glued = text.replace(" = ", _GLUED).splitlines()  # a name stays beside its value
        folded = [part.replace(_GLUED, " = ") for line in glued for part in _folded(line, width)]
        if len(folded) > lines:  # names tend to differ at their ends
            folded = [*folded[: lines - 1], "…" + " ".join(folded[lines - 1 :])[1 - width :]]
        text = "\n".join(folded)
    return text.replace("$", r"\$")


def _folded(line: str, width: int) -> list[str]:
    """As few lines as fit, of about equal length."""
    fewest = textwrap.wrap(line, width)
    for narrower in range(len(line) // max(len(fewest), 1), width):
        if len(even := textwrap.wrap(line, max(narrower, 1), break_long_words=False)) == len(
            fewest
        ):
            return even if all(len(part) <= width for part in even) else fewest
    return fewest


def make_room(figure: Figure, axes: Sequence[Axes]) -> None:
    """Enlarge a figure of ours by what its level names and legends take from the panels."""
    from matplotlib.ticker import FixedLocator

    taken = np.zeros((*axes[0].get_gridspec().get_geometry(), 2))  # type: ignore[union-attr]
    for ax, sizes in zip(axes, taken.reshape(-1, 2), strict=False):
        if isinstance(ax.xaxis.get_major_locator(), FixedLocator):
            sizes[1] = max(text.get_window_extent().height for text in ax.get_xticklabels())
        if (
            isinstance(ax.yaxis.get_major_locator(), FixedLocator)
            and ax.spines["left"].get_visible()
        ):
            sizes[0] = max(text.get_window_extent().width for text in ax.get_yticklabels()) / 2
        if (key := ax.get_legend()) and key.get_gid() == _BESIDE:
            sizes[0] += key.get_window_extent().width
        elif key and key.get_gid() == _BELOW:
            sizes[1] += key.get_window_extent().height
    foot = sum(key.get_window_extent().height for key in figure.legends)
    extra = np.array([taken[..., 0].max(axis=0).sum(), taken[..., 1].max(axis=1).sum() + foot])
    figure.set_size_inches(*figure.get_size_inches() + extra / figure.dpi)


def room(ax: Axes) -> tuple[int, int]:
    """About how many letters fit along the panel's width and along its height."""
    width, height = np.array(ax.bbox.size) / ax.figure.dpi * _LETTERS_AN_INCH
    return max(int(width), 16), max(int(height), 16)


def label(ax: Axes, *, x: str = "", y: str = "", title: str = "") -> None:
    """Name the axes and the panel, with plain text."""
    width, height = room(ax)
    if x:
        ax.set_xlabel(as_text(x, width))
        _thin_long_ticks(ax, width)
    if y:
        ax.set_ylabel(as_text(y, height))
    if title:
        ax.set_title(as_text(title, width), fontsize="medium")


def _thin_long_ticks(ax: Axes, width: int) -> None:
    """matplotlib spaces ticks for about four digits, so that longer numbers run together."""
    from matplotlib.ticker import AutoLocator

    if isinstance(locator := ax.xaxis.get_major_locator(), AutoLocator):
        texts = ax.xaxis.get_major_formatter().format_ticks(list(locator()))
        longest = max(sum(map(str.isdigit, text)) for text in texts)
        if longest > 4:
            locator.set_params(nbins=min(max(width // (longest + 3), 2), 9))


def legend(
    ax: Axes,
    entries: Sequence[tuple[Any, str]],
    *,
    title: str = "",
    beside: bool = False,
    below: bool = False,
) -> None:
    """A key of artists and their plain text. A long one always stands `beside` the panel."""
    from matplotlib.transforms import offset_copy

    if not entries:
        return
    below = below and len(entries) <= _MOST_BELOW
    beside = not below and (beside or len(entries) > 6)
    position: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    columns = math.ceil(len(entries) / 16)
    if below:
        depth = (ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0) / ax.figure.dpi
        under_label = offset_copy(ax.transAxes, ax.figure.figure, y=-depth, units="inches")
        position = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "bbox_transform": under_label,
        }
        if title:  # a heading would take a line, and would seem to cover the other keys too
            named = [(artist, f"{title}: {name}") for artist, name in entries[:1]]
            entries, title = [*named, *entries[1:]], ""
        columns = _columns_within(min(room(ax)[0], _COLUMN_LETTERS) - 6, entries)
    key = ax.legend(
        [artist for artist, _ in entries],
        [" "] * len(entries),
        title=as_text(title, 28) or None,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        edgecolor="none",
        framealpha=0.7,
        ncols=columns,
        columnspacing=1.2,
        **{"loc": "best", **position},
    )
    key.set_gid(_BESIDE if beside else _BELOW if below else "legend")
    _name_entries(key, entries)


def footer(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """A key under all the panels, with each text once."""
    distinct = [(artist, name) for name, artist in {n: a for a, n in entries}.items()]
    letters = figure.get_figwidth() * _LETTERS_AN_INCH if figure.axes[1:] else _COLUMN_LETTERS
    if distinct:
        key = figure.legend(
            [artist for artist, _ in distinct],
            [" "] * len(distinct),
            loc="outside lower center",
            ncols=_columns_within(letters, distinct),
            columnspacing=1.2,
            fontsize="small",
            frameon=False,
        )
        _name_entries(key, distinct)


def _columns_within(letters: float, entries: Sequence[tuple[Any, str]]) -> int:
    """Of a legend in the small font, whose keys each take about six letters."""
    widths = np.array([min(len(name), 40) + 6 for _, name in entries])
    for columns in range(min(len(entries), 4), 1, -1):
        if sum(part.max() for part in np.array_split(widths, columns)) <= 1.25 * letters:
            return columns
    return 1


def _name_entries(key: Any, entries: Sequence[tuple[Any, str]]) -> None:
    """Afterwards, since matplotlib may drop an entry whose label starts with "_"."""
    for text, (_, name) in zip(key.get_texts(), entries, strict=True):
        text.set_text(as_text(name, 40, lines=2))


def group_colours(ax: Axes, count: int) -> list[Any]:
    """A colour for each of `count` groups, starting after those that the panel's lines have."""
    import matplotlib

    if count > len(COLOURS):
        return list(map(tuple, matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count))))
    used = {str(line.get_color()) for line in ax.lines}
    return sorted(COLOURS, key=used.__contains__)[:count]
