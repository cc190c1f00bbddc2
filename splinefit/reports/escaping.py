"""Plain text in each format, so that no name or level is read as markup."""

import html
import re
import unicodedata

from splinefit.summaries.text import printable

# Every Markdown takes a backslash before these. Python-Markdown shows one before any other mark.
_MARKDOWN_MARKS = re.compile(r"[\\`*_{}\[\]#]|(?<=www)\.")
_MARKDOWN_LISTS = re.compile(r"^(\d+(?=[.)])|(?=[-+]))(.)(?=[ -]|$)")
# These become character references. Between spaces, as in a formula, a tilde means nothing.
_MARKDOWN_OTHERS = re.compile(r"[|$^@]|(?<! )~|~(?! )|:(?=//)|^ | $")
_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&{}"},
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    # After the \\ that ends a row, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SYMBOLS = {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty"}


def as_html(text: str) -> str:
    return html.escape(printable(text))


def as_markdown(text: str) -> str:
    marked = _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))
    marked = _MARKDOWN_LISTS.sub(r"\1\\\2", marked)
    return _MARKDOWN_OTHERS.sub(lambda mark: f"&#{ord(mark[0])};", html.escape(marked, quote=False))


def as_latex(text: str) -> str:
    escaped = printable(text).translate(str.maketrans(_LATEX))
    signed = re.sub(r"(?:^|(?<= to ))-(?=[\d,.]+(?:$| to |e))", "$-$", escaped)
    return re.sub(r"([-,])(?=\1)", r"\1{}", signed)  # a pair would become a dash or a quote


def latex_width(text: str) -> int:
    """In letters, allowing for the stand-ins of those past Latin and Greek."""
    return sum(1 if character < "\u0400" else 10 for character in text)


def latex_stand_ins(source: str) -> dict[str, tuple[str, str]]:
    """For each character beyond ASCII, its code and what pdfLaTeX may print if it lacks it."""
    return {c: (f"{ord(c):04X}", _stand_in(c)) for c in sorted(set(source)) if not c.isascii()}


def _stand_in(character: str) -> str:
    name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA")
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name):
        letter = greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
        is_classical = "\u03b1" <= character <= "\u03c9" and letter != "omicron"
        if is_classical or letter in _GREEK_CAPITALS.split():
            return f"\\ensuremath{{\\{letter}}}"
    if character in _SYMBOLS:
        return f"\\ensuremath{{{_SYMBOLS[character]}}}"
    return f"[U+{ord(character):04X}]\\allowbreak{{}}"
