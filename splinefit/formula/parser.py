"""Text to a tree of phrases, with R's precedence. Nothing here knows a column or a function."""

import itertools
import re
import unicodedata
from dataclasses import replace
from typing import Literal, NamedTuple, cast

from splinefit.errors import SplinefitError, note
from splinefit.records import value_record

MAX_LENGTH = 100_000
MAX_NESTING = 50

# Outside ASCII, all but spaces, typographic quotes and dashes may be part of a name.
_LETTER = r"(?:[A-Za-z_.]|[^\x00-\x7f\s\u2013\u2014\u2018\u2019\u201c\u201d\u2212])"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<name>(?:[A-Za-z]+::)?{_LETTER}(?:{_LETTER}|[0-9])*)
    |(?P<quoted>`(?:[^`\\]|\\.)*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||[-+*/^:~<>=!&|%,()\[\]$])
    |(?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"**": "^", "//": "%/%", "&&": "&", "and": "&", "||": "|", "or": "|", "not": "!"}
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SPECIAL, _COLON, _SIGN, _POWER = range(1, 11)
_PRECEDENCE = {
    **dict.fromkeys(["|", "||", "or"], _OR),
    **dict.fromkeys(["&", "&&", "and"], _AND),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys(["+", "-"], _SUM),
    **dict.fromkeys(["*", "/", "//", "%"], _PRODUCT),
    **dict.fromkeys(["%in%", "%%", "%/%"], _SPECIAL),
    ":": _COLON,
    **dict.fromkeys(["^", "**"], _POWER),
}
_UNSPACED = {"^", "**", ":", "/", "%%", "%/%"}  # as R prints them

Kind = Literal["number", "name", "quoted", "text", "operator", "group", "list", "call"]


@value_record
class Phrase:
    """A piece of the text.

    `head` is the literal, the name, the function or the operator. A sum is flat, however long:
    ``a - b + c`` is ``+`` of ``a``, ``-b`` and ``c``. `keywords` has the name of each argument of a
    call, or "" where it has none. A subscript is a call of ``[`` or ``[,]``. Of ``d$x``, the
    `frame` is ``d``, and the label is ``x`` alone.
    """

    kind: Kind
    head: str
    label: str
    position: int
    parts: tuple["Phrase", ...] = ()
    keywords: tuple[str, ...] = ()
    depth: int = 0
    frame: str = ""


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def error_at(text: str, position: int, message: str) -> SplinefitError:
    """An error that shows the text around `position`, with a caret under it."""
    start, end = max(position - 60, 0), position + 30
    before = ("..." if start else "") + text[start:position]
    after = text[position:end] + ("..." if end < len(text) else "")
    line = "".join(letter if letter.isprintable() else " " for letter in before + after)
    width = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in before)
    return SplinefitError(f"{message}\n    {line}\n    {' ' * width}^")


def read_formula(text: str) -> tuple[Phrase | None, Phrase]:
    """The two sides of a formula. With no response, the ``~`` may be left out."""
    parser = _Parser(text)
    left = None if parser.next.text == "~" else parser.phrase()
    if left is not None and parser.next.kind == "end":
        return None, left
    parser.expect("~")
    right = parser.phrase()
    parser.expect("")
    return left, right


def read_expression(text: str) -> Phrase:
    parser = _Parser(text)
    phrase = parser.phrase()
    parser.expect("")
    return phrase


def note_prefix(text: str) -> None:
    """Say how the ``d$x`` of a formula were read, if it has any."""
    for frame, token in itertools.pairwise(_TOKEN.finditer(text)):
        if token[0] == "$":
            note(f"Each name after {frame[0]}$ is read as a column of the data, and of new data.")


class _Parser:
    """Top-down operator precedence (Pratt 1973)."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise SplinefitError(
                f'A formula is text, such as "y ~ s(x)", but this is a {type(text).__name__}.'
            )
        if len(text) > MAX_LENGTH:
            raise SplinefitError(
                f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                "Write . for all the other columns."
            )
        self.text = text
        self.tokens = []
        for match in _TOKEN.finditer(text):
            if match.lastgroup == "stray":
                raise error_at(text, match.start(), _stray_message(match[0]))
            self.tokens.append(_Token(str(match.lastgroup), match[0], match.start()))
        self.tokens += [_Token("end", "", len(text.rstrip()))] * 2
        self.index = 0
        self.nesting = 0
        self.frame = ""

    @property
    def next(self) -> _Token:
        return self.tokens[self.index]

    def take(self) -> _Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def expect(self, wanted: str) -> None:
        token = self.take()
        if token.text == wanted:
            return
        if token.kind == "end":
            message = f"The formula ends where {wanted!r} is needed."
        elif token.text == "$":
            message = _stray_message("$")
        elif token.text == "=":
            message = "Unexpected '='. Write ~ after the response, and == to compare."
        elif token.kind == "symbol":
            message = f"Unexpected {token.text!r}."
        else:
            message = (
                f"An operator or a comma is missing before {token.text!r}. A column name that "
                "has spaces or starts with a digit goes in backticks."
            )
        raise error_at(self.text, token.position, message)

    def phrase(self, above: int = 0) -> Phrase:
        """Read on while the operators bind more tightly than `above`."""
        self.nesting += 1
        self.limit_nesting(self.nesting)
        left = self.operand()
        while self.next.text == "[":
            left = self.subscripted(left)
        while (precedence := _PRECEDENCE.get(self.next.text, 0)) > above:
            left = self.sum(left) if precedence == _SUM else self.binary(left, precedence)
        self.nesting -= 1
        return left

    def limit_nesting(self, depth: int) -> None:
        if depth > MAX_NESTING:
            message = f"The formula is nested too deeply: the limit is {MAX_NESTING} levels."
            raise error_at(self.text, self.next.position, message)

    def joined(
        self, kind: Kind, token: _Token, label: str, *parts: Phrase, keywords: tuple[str, ...] = ()
    ) -> Phrase:
        depth = 1 + max((part.depth for part in parts), default=0)
        self.limit_nesting(depth)
        head = "%%" if token.text == "%" else _SYNONYMS.get(token.text, token.text)
        return Phrase(kind, head, label, token.position, parts, keywords, depth)

    def binary(self, left: Phrase, precedence: int) -> Phrase:
        token = self.take()
        right = self.phrase(_SIGN if precedence == _POWER else precedence)
        if precedence == _COMPARISON == _PRECEDENCE.get(self.next.text):
            message = "Comparisons cannot be chained. Write a < x & x < b."
            raise error_at(self.text, self.next.position, message)
        gap = "" if token.text in _UNSPACED else " "
        label = gap.join([left.label, token.text, right.label])
        return self.joined("operator", token, label, left, right)

    def sum(self, first: Phrase) -> Phrase:
        plus = self.next._replace(text="+")
        parts, words = [first], [first.label]
        while self.next.text in ("+", "-"):
            sign, part = self.take(), self.phrase(_SUM)
            words += [sign.text, part.label]
            if sign.text == "-":
                part = self.joined("operator", sign, f"-{part.label}", part)
            parts.append(part)
        return self.joined("operator", plus, " ".join(words), *parts)

    def operand(self) -> Phrase:
        token = self.take()
        is_not = token.text == "not" and (
            self.next.kind not in ("symbol", "end") or self.next.text == "("
        )
        if token.text in ("+", "-", "!") or is_not:
            inner = self.phrase(_SIGN if token.text in ("+", "-") else _NOT)
            label = f"not {inner.label}" if is_not else token.text + inner.label
            return self.joined("operator", token, label, inner)
        if token.text in ("(", "["):
            return self.bracketed(token)
        if token.kind == "name" and self.next.text == "(":
            return self.call(token)
        if token.kind in ("name", "quoted") and self.next.text == "$":
            return self.column_of(token)
        if token.kind in ("name", "number"):
            return Phrase(cast(Kind, token.kind), token.text, token.text, token.position)
        if token.kind in ("quoted", "text"):
            return Phrase(cast(Kind, token.kind), _unquoted(token), token.text, token.position)
        if token.text == "$":
            raise error_at(self.text, token.position, _stray_message("$"))
        where = "at the end" if token.kind == "end" else f"before {token.text!r}"
        raise error_at(self.text, token.position, f"A column, number or call is missing {where}.")

    def column_of(self, frame: _Token) -> Phrase:
        """R's ``d$x``. There is one table here, so ``d`` can only be that."""
        dollar, column = self.take(), self.take()
        if column.kind not in ("name", "quoted"):
            raise error_at(self.text, dollar.position, _stray_message("$"))
        if self.frame not in ("", frame.text):
            message = (
                f"{self.frame}$ and {frame.text}$ name two tables, but a model has one. Put all "
                "the columns in the data, and write their names alone."
            )
            raise error_at(self.text, frame.position, message)
        self.frame = frame.text
        name = _unquoted(column) if column.kind == "quoted" else column.text
        return Phrase("quoted", name, column.text, frame.position, frame=frame.text)

    def subscripted(self, target: Phrase) -> Phrase:
        opening = self.take()
        comma = ", " if self.next.text == "," else ""
        self.index += bool(comma)
        index = self.phrase()
        if self.next.text == ",":
            raise error_at(self.text, self.next.position, "Give subscripts as in x[2:4] or x[, 1].")
        self.expect("]")
        label = f"{target.label}[{comma}{index.label}]"
        phrase = self.joined("call", opening, label, target, index, keywords=("", ""))
        return replace(phrase, head="[,]", keywords=("", "j")) if comma else phrase

    def bracketed(self, opening: _Token) -> Phrase:
        closing = ")" if opening.text == "(" else "]"
        parts: list[Phrase] = []
        is_list = opening.text == "["
        while self.next.text != closing or not (parts or is_list):
            parts.append(self.phrase())
            if self.next.text != ",":
                break
            self.take()
            is_list = True
        self.expect(closing)
        label = opening.text + ", ".join(part.label for part in parts) + closing
        return self.joined("list" if is_list else "group", opening, label, *parts)

    def call(self, function: _Token) -> Phrase:
        self.take()
        parts, keywords = [], []
        while self.next.text != ")":
            is_named = self.next.kind == "name" and self.tokens[self.index + 1].text == "="
            keywords.append(self.next.text if is_named else "")
            self.index += 2 * is_named
            parts.append(self.phrase())
            if self.next.text != ",":
                break
            self.take()
        self.expect(")")
        inside = ", ".join(
            f"{keyword}={part.label}" if keyword else part.label
            for keyword, part in zip(keywords, parts, strict=True)
        )
        label = f"{function.text}({inside})"
        return self.joined("call", function, label, *parts, keywords=tuple(keywords))


def _unquoted(token: _Token) -> str:
    return re.sub(r"""\\([\\"'`])""", r"\1", token.text[1:-1])


def _stray_message(character: str) -> str:
    if character in "\"'`":
        return f"This {character} is never closed."
    return (
        f"{character!r} has no meaning in a formula. Use plain quotes and operators, and put a "
        "column name that has this character in backticks."
    )
