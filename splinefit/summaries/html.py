"""A summary for a notebook. It sets no colours, so that it suits light and dark themes."""

import html
from collections.abc import Sequence

from splinefit.summaries.document import Document, Section

_TABLE = "border-collapse:collapse;margin:0.3em 0;font-variant-numeric:tabular-nums;width:auto"
_CELL = "padding:0.2em 0.7em;vertical-align:top;text-align:"


def as_html(document: Document) -> str:
    facts = "".join(
        f"<tr>{_cell('th', label, 'left')}{_cell('td', text, 'left')}</tr>"
        for label, text in document.facts
    )
    parts = [_heading(document.title), f'<table style="{_TABLE}"><tbody>{facts}</tbody></table>']
    parts += map(_section, document.sections)
    if document.notes:
        items = "".join(f"<li>{_escaped(note)}</li>" for note in document.notes)
        parts += [_heading("Notes"), f'<ul style="margin:0">{items}</ul>']
    opening = '<div class="splinefit-summary tex2jax_ignore mathjax_ignore" style="max-width:60em">'
    return "\n".join([opening, *parts, "</div>"])


def _section(section: Section) -> str:
    def cells(tag: str, row: Sequence[str]) -> str:
        return "".join(
            _cell(tag, text, "left" if j < section.n_labels else "right;white-space:nowrap")
            for j, text in enumerate(row)
        )

    head = f'<tr style="border-bottom:1px solid">{cells("th", section.header)}</tr>'
    body = "\n".join(f"<tr>{cells('td', row)}</tr>" for row in section.rows)
    captions = "".join(
        f'<p style="margin:0.2em 0.8em;font-size:0.9em;opacity:0.8">{_escaped(caption)}</p>'
        for caption in section.captions
    )
    table = f'<table style="{_TABLE}"><thead>{head}</thead><tbody>\n{body}</tbody></table>'
    return f"{_heading(section.title)}{table}{captions}"


def _heading(text: str) -> str:
    return f'<p style="margin:1em 0 0.2em"><strong>{_escaped(text)}</strong></p>'


def _cell(tag: str, text: str, alignment: str) -> str:
    return f'<{tag} style="{_CELL}{alignment}">{_escaped(text)}</{tag}>'


def _escaped(text: str) -> str:
    """A dollar is set apart, or a notebook would typeset what lies between two of them."""
    return html.escape(text).replace("$", "<span>$</span>")
