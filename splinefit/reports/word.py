"""A report as a Word document. python-docx takes all text as text."""

import io
from collections.abc import Mapping
from typing import Any

from splinefit.reports.content import Chapter, Report
from splinefit.summaries.document import Section
from splinefit.summaries.text import printable

_MARGIN_INCHES = 1.0
_TEXT_INCHES = 6.5
_TALLEST_INCHES = 8.0
_TABLE_POINTS = 9
_INCHES_A_LETTER = 0.058
_PADDING_LETTERS = 4
_NARROWEST_LETTERS = 14
_MOST_KEPT_TOGETHER = 25


def require_word() -> None:
    try:
        import docx  # noqa: F401
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "A Word report needs python-docx, which is the extra 'word'. In splinefit's source "
            'folder, run: pip install ".[word]". The other formats need no extra.',
            name="docx",
        ) from error


def word_bytes(report: Report, drawings: Mapping[str, bytes]) -> bytes:
    """`drawings` has a PNG file for each picture, by its name."""
    document = _blank(report.title)
    document.add_heading(printable(report.title), 0)
    for chapter in report.chapters:
        _add_chapter(document, chapter, drawings)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _blank(title: str) -> Any:
    """With named styles, so that an author can restyle it all at once."""
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Inches, Pt, RGBColor

    document: Any = docx.Document()
    properties, page, styles = document.core_properties, document.sections[0], document.styles
    properties.title, properties.author, properties.comments = printable(title)[:255], "", ""
    page.left_margin = page.right_margin = Inches(_MARGIN_INCHES)
    for name in ("Title", "Heading 1", "Heading 2", "Caption"):
        styles[name].font.color.rgb = RGBColor(0, 0, 0)
    styles["Normal"].font.name = "Times New Roman"  # by which the columns are measured
    styles["Caption"].font.bold = False
    styles["Caption"].paragraph_format.space_before = Pt(4)
    cells = styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
    cells.base_style, cells.font.size = styles["Normal"], Pt(_TABLE_POINTS)
    layout = cells.paragraph_format
    layout.space_before, layout.space_after, layout.line_spacing = Pt(1.5), Pt(1.5), 1
    return document


def _add_chapter(document: Any, chapter: Chapter, drawings: Mapping[str, bytes]) -> None:
    document.add_heading(printable(chapter.title), 1)
    for text in chapter.paragraphs:
        document.add_paragraph(printable(text))
    for name, text in chapter.facts:
        paragraph = document.add_paragraph(style="List")
        paragraph.add_run(f"{printable(name)}: ").bold = True
        paragraph.add_run(printable(text))
    for table in chapter.tables:
        document.add_heading(printable(table.title), 2)
        _add_table(document, table)
        document.add_paragraph(printable(" ".join(table.captions)), style="Caption")
    for picture in chapter.pictures:
        _add_picture(document, drawings[picture.name], printable(picture.caption))
    for note in chapter.notes:
        document.add_paragraph(printable(note), style="List Bullet")


def _add_table(document: Any, section: Section) -> None:
    """With a journal's three rules, and a header that repeats on each page."""
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Inches

    table = document.add_table(0, len(section.header))
    table.autofit = False
    for column, inches in zip(table.columns, _widths(section), strict=True):
        column.width = Inches(inches)
    style, last = document.styles["Table Text"], len(section.rows)
    for i, texts in enumerate((section.header, *section.rows)):
        row = table.add_row()
        _add_element(row._tr.get_or_add_trPr(), "cantSplit")
        if i == 0:
            _add_element(row._tr.get_or_add_trPr(), "tblHeader")
        for j, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style.style_id  # setting it by name searches all the styles
            paragraph.add_run(printable(text)).bold = i == 0 or None
            paragraph.paragraph_format.keep_with_next = last <= _MOST_KEPT_TOGETHER or None
            if j >= section.n_labels:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if i in (0, last):
                borders = _add_element(cell._tc.get_or_add_tcPr(), "tcBorders")
                for side in ("top", "bottom") if i == 0 else ("bottom",):
                    _add_element(borders, side, val="single", sz="6")


def _widths(section: Section) -> list[float]:
    """In inches. If the table is too wide for the page, the widest columns of words give way."""
    widths = []
    for j, (name, *cells) in enumerate(zip(section.header, *section.rows, strict=True)):
        heading = name.split() if j >= section.n_labels else [name]  # a heading may wrap
        widths.append(max(map(len, [*cells, *heading]), default=0) + _PADDING_LETTERS)
    words, numbers = widths[: section.n_labels], widths[section.n_labels :]
    room, cap = _TEXT_INCHES / _INCHES_A_LETTER - sum(numbers), max(words, default=0)
    while cap > _NARROWEST_LETTERS and sum(min(cap, width) for width in words) > room:
        cap -= 1
    widths = [min(cap, width) for width in words] + numbers
    return [width * min(_INCHES_A_LETTER, _TEXT_INCHES / sum(widths)) for width in widths]


def _add_element(parent: Any, name: str, **attributes: str) -> Any:
    """For what python-docx has no property for."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{name}", {qn(f"w:{key}"): own for key, own in attributes.items()})
    parent.append(element)
    return element


def _add_picture(document: Any, drawing: bytes, caption: str) -> None:
    """It keeps its own size, unless that is larger than the page."""
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next = True
    shape = paragraph.add_run().add_picture(io.BytesIO(drawing))
    shrink = min(1, _TEXT_INCHES / shape.width.inches, _TALLEST_INCHES / shape.height.inches)
    shape.width, shape.height = round(shrink * shape.width), round(shrink * shape.height)
    shape._inline.docPr.set("descr", caption)
    document.add_paragraph(caption, style="Caption")
