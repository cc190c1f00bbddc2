"""A report's figures, as the bytes of SVG, PDF or PNG files."""

from __future__ import annotations

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from splinefit.errors import warn
from splinefit.plots.drawing.canvas import off_screen, one_at_a_time
from splinefit.reports.content import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "splinefit", "pdf.fonttype": 42}
"""The reader's fonts draw an SVG's text, in any script, and the same fit gives the same file."""


@one_at_a_time
def figure_bytes(picture: Picture, kind: str, creator: str) -> bytes:
    file = io.BytesIO()
    undated = {"Date" if kind == "svg" else "CreationDate": None}
    with off_screen(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # one for each letter
        figure = picture.draw()
        with _file_settings():
            dpi = 300 if kind == "png" else 150  # which journals ask of a bitmap
            figure.savefig(file, format=kind, dpi=dpi, metadata={"Creator": creator, **undated})
    if kind == "svg":  # XML cannot hold control codes
        return re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", file.getvalue())
    if _lacks_letters(figure):
        warn(
            "The figures' font lacks some letters of the names, which show as boxes. Add a font "
            'that has them to matplotlib.rcParams["font.family"].'
        )
    return file.getvalue()


@contextlib.contextmanager
def _file_settings() -> Iterator[None]:
    """Unlike ``rc_context``, this does not undo what another thread sets in the meantime."""
    from matplotlib import rcParams

    earlier = {name: rcParams[name] for name in _SETTINGS}
    rcParams.update(_SETTINGS)
    try:
        yield
    finally:
        rcParams.update(earlier)


def _lacks_letters(figure: Figure) -> bool:
    """Whether some text has a letter that is in none of its font families."""
    from matplotlib.font_manager import findfont, get_font
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        lacking = set(text.get_text()) - {"\n"}
        properties = text.get_fontproperties().copy()
        for family in text.get_fontfamily():
            properties.set_family(family)
            font = get_font(findfont(properties))
            lacking = {letter for letter in lacking if not font.get_char_index(ord(letter))}
        if lacking:
            return True
    return False
