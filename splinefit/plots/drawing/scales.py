"""Numbers, dates and levels as positions along an axis."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.plots.drawing.canvas import as_text, room

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_LETTERS_A_LINE = 2.2
"""The height of a line of text, in widths of a letter."""
_LOG_TICKS = ((1, 2, 3, 5), (1, 2, 5), (1, 3))
"""The first digits of the ticks in each decade, from the densest."""


def is_continuous(values: Any) -> bool:
    """Whether a column holds numbers or dates, and not levels."""
    return pd.Series(values).dtype.kind in "iufM"


def levels_in(values: Any) -> pd.Index[Any]:
    """The distinct values: in a Categorical's order, or else as they first appear."""
    series = pd.Series(values).dropna()
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_unused_categories().cat.categories
    return pd.Index(series.unique())


def value_text(value: object) -> str:
    """A level, number or date as a legend or a tick shows it."""
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d" if value == value.normalize() else "%Y-%m-%d %H:%M")
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value)


def coordinates(values: Any, levels: pd.Index[Any] | None = None) -> Floats:
    """Where matplotlib puts numbers or dates, or the positions of values among `levels`."""
    series = pd.Series(values)
    if levels is not None:
        positions = levels.get_indexer(pd.Index(series))
        return np.where(positions < 0, np.nan, positions)
    if series.dtype.kind != "M":
        return series.to_numpy(dtype=float, na_value=np.nan)
    from matplotlib.dates import date2num

    in_utc = pd.to_datetime(series, utc=True).dt.tz_localize(None)
    return date2num(in_utc.to_numpy())  # type: ignore[no-untyped-call]


def place(axis: Axis, values: Any) -> Floats:
    """Give `axis` the ticks that suit these values, and return their coordinates."""
    series = pd.Series(values)
    if not is_continuous(series):
        levels = levels_in(series)
        _level_ticks(axis, [value_text(level) for level in levels])
        return coordinates(series, levels)
    if series.dtype.kind == "M":
        _date_ticks(axis, series.dt.tz)
    elif series.dtype.kind in "iu":
        whole_ticks(axis)
    return coordinates(series)


def whole_ticks(axis: Axis) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def _date_ticks(axis: Any, zone: Any) -> None:
    import matplotlib.dates

    dates: Any = matplotlib.dates  # it has no type hints
    axis.axis_date(zone)
    locator = dates.AutoDateLocator(tz=zone, minticks=3, maxticks=7)
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone))


def _level_ticks(axis: Any, names: list[str]) -> None:
    """Upright if the words fit, else slanted, and only some of them if there are very many."""
    is_across = axis.axis_name == "x"
    letters = room(axis.axes)[0 if is_across else 1] * 1.15  # of the small font
    step = math.ceil(len(names) * _LETTERS_A_LINE / letters) or 1
    shown = names[::step]
    each = max(int(letters / max(len(shown), 1)) - 1, 1)
    longest_word = max((len(word) for name in shown for word in name.split()), default=0)
    style: dict[str, Any] = {}
    if is_across and longest_word <= each and all(len(name) <= 2 * each for name in shown):
        texts = [as_text(name, each) for name in shown]
    elif is_across:
        texts = [as_text(name, 24, lines=2 if each > 6 else 1) for name in shown]
        style = {"rotation": 40 if each > 2 else 90, "rotation_mode": "anchor", "ha": "right"}
        style["va"] = "top" if each > 2 else "center"
    else:
        texts = [as_text(name, 48, lines=max(int(each / _LETTERS_A_LINE), 1)) for name in shown]
    axis.set_ticks(range(0, len(names), step), texts, fontsize="small", **style)
    axis.axes.set(**{f"{axis.axis_name}lim": (-0.5, max(len(names), 1) - 0.5)})


def log_scale(axis: Any, most: int = 8) -> None:
    """A log axis whose ticks read 0.5, 1, 2. Call it after drawing, since the range sets them."""
    from matplotlib import ticker

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.axes.autoscale_view()
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high) - math.log10(low)
    if decades < 0.6:
        axis.set_major_locator(ticker.MaxNLocator(min(most, 6), steps=[1, 2, 5, 10]))
    else:
        digits = next((own for own in _LOG_TICKS if decades * len(own) <= most), (1,))
        axis.set_major_locator(ticker.LogLocator(subs=digits, numticks=most + 2))
    if low > 1e-5 and high < 1e6:
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())
