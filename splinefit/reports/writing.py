"""A report's files."""

import base64
import hashlib
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from splinefit.errors import SplinefitError, listing
from splinefit.records import value_record
from splinefit.replacing import replace_files
from splinefit.reports import escaping
from splinefit.reports.content import Report
from splinefit.reports.figures import figure_bytes
from splinefit.reports.word import require_word, word_bytes
from splinefit.summaries.document import Section


@value_record
class _Format:
    template: str
    escape: Callable[[str], str]
    figures: str
    embeds: bool = False


_HTML = _Format("report.html", escaping.as_html, "svg", embeds=True)
_MARKDOWN = _Format("report.md", escaping.as_markdown, "svg")
_LATEX = _Format("report.tex", escaping.as_latex, "pdf")
_FORMATS = {".html": _HTML, ".htm": _HTML, ".md": _MARKDOWN, ".markdown": _MARKDOWN, ".tex": _LATEX}
_WORD = ".docx"
_LETTERS_A_LINE = 104


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SplinefitError(f'path must name a file, such as "report.html", not {path!r}.')
    target = Path(path).expanduser()
    suffixes = [*_FORMATS, _WORD]
    if target.suffix.lower() not in suffixes:
        raise SplinefitError(
            f"The suffix of {target.name!r} chooses the format. Use one of {listing(suffixes)}."
        )
    if target.is_dir() or not target.parent.is_dir():
        raise SplinefitError(f"{str(target)!r} is not a file in a folder that exists. Choose one.")
    if target.suffix.lower() == _WORD:
        require_word()
    return target


def write_report(report: Report, target: Path) -> None:
    """If any step fails, an earlier report and its figures stay as they were."""
    is_word = target.suffix.lower() == _WORD
    files = _word_files(report, target) if is_word else _text_files(report, target)
    for path in filter(Path.exists, files):
        path.open("r+b").close()  # fails if it is read-only, which renaming would not respect
    replace_files(files)


def _word_files(report: Report, target: Path) -> dict[Path, bytes]:
    drawings = {own.name: figure_bytes(own, "png", "splinefit") for own in report.pictures}
    return {target: word_bytes(report, drawings)}


def _text_files(report: Report, target: Path) -> dict[Path, bytes]:
    form = _FORMATS[target.suffix.lower()]
    mark = "splinefit-" + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    sources, files = {}, {}
    for picture in report.pictures:
        drawing = figure_bytes(picture, form.figures, mark)
        if form.embeds:
            sources[picture.name] = (
                f"data:image/svg+xml;base64,{base64.b64encode(drawing).decode()}"
            )
        else:
            path = _figure_path(target, picture.name, form.figures, mark)
            sources[picture.name], files[path] = path.name, drawing
    return {**files, target: _rendered(report, form, sources).encode()}


def _figure_path(target: Path, name: str, kind: str, mark: str) -> Path:
    """A name that needs no escaping, and is free or holds a figure of this same report."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", target.stem).strip("-")[:100] or "report"
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (target.with_name(f"{stem}-{name}{ending}.{kind}") for ending in endings)
    return next(
        path
        for path in paths
        if not path.is_symlink()
        and (not path.exists() or (path.is_file() and mark.encode() in path.read_bytes()))
    )


def _rendered(report: Report, form: _Format, sources: dict[str, str]) -> str:
    """Every value that a template prints is escaped, unless it is marked ``safe``."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("splinefit.reports"),
        finalize=lambda value: value if hasattr(value, "__html__") else form.escape(str(value)),
        undefined=jinja2.StrictUndefined,
        # LaTeX has its own uses for braces.
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["latex_columns"] = _latex_columns
    stand_ins = escaping.latex_stand_ins(repr(report))
    template = environment.get_template(form.template)
    return template.render(report=report, sources=sources, stand_ins=stand_ins)


def _latex_columns(table: Section) -> str:
    """If the table would be too wide for the page, its columns of words wrap, and then the rest."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(escaping.latex_width, column)) + 2 for column in columns]
    words, numbers = widths[: table.n_labels], widths[table.n_labels :]
    room = max(_LETTERS_A_LINE - sum(numbers), 12 * len(words))
    left = _LETTERS_A_LINE - min(room, sum(words))
    return _wrapped(words, room, "l") + _wrapped(numbers, max(left, 8 * len(numbers)), "r")


def _wrapped(widths: list[int], room: int, side: str) -> str:
    """Columns that are aligned to this side, the widest of them cut to one width that fits."""
    cap = max(most for most in range(room + 1) if sum(min(most, own) for own in widths) <= room)
    narrowed = f"{side.upper()}{{{(cap - 2) / _LETTERS_A_LINE:.2f}}}"
    return "".join(side if width <= cap else narrowed for width in widths)
