"""An expression as text that a formula reads as the same."""

import re

from splinefit.formula.parser import read_expression
from splinefit.formula.syntax import Expression, Name, label_of

_KEYWORDS = ("TRUE", "True", "FALSE", "False", "NULL", "None", "and", "or", "not")


def written(expression: Expression) -> str:
    """As one factor of a term."""
    return (written_name if isinstance(expression, Name) else bracketed)(label_of(expression))


def bracketed(text: str) -> str:
    return f"({text})" if read_expression(text).kind == "operator" else text


def written_name(name: str) -> str:
    """A column's name as a formula must have it."""
    if is_plain_name(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def is_plain_name(text: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d][\w.]*", text)) and text not in _KEYWORDS
