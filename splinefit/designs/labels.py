"""What readers are to call the columns: the names and units that ``labels=`` gave."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

_WORDS = re.compile(
    r"""`(?P<quoted>[^`]*)`|"[^"]*"|'[^']*'|\[[^\[\]]*\]"""  # a text or a level is no column
    r"|(?P<word>\w[\w.]*)(?P<no_column>\(|=(?!=))?"  # a function or an option
)
_UNIT = re.compile(r"(?<=\S) (\([^()]*\)|\[[^\[\]]*\])$")


def labelled(text: str, labels: Mapping[str, str], columns: Collection[str]) -> str:
    """The label of a column or of an expression, or else the expression with its columns' labels.

    The name of one of the `columns` is not looked into: ``age group`` has nothing of ``age``.
    """
    if text in labels or text in columns:
        return labels.get(text, text)

    def of_word(found: re.Match[str]) -> str:
        name = "" if found["no_column"] else found["quoted"] or found["word"]
        return labels.get(name, found[0])

    return _WORDS.sub(of_word, text)


def without_units(labels: Mapping[str, str]) -> dict[str, str]:
    """For the title of a term, as in ``s(BMI)``. Brackets stay if they tell two labels apart."""
    short = {name: _UNIT.sub("", label) for name, label in labels.items()}
    uses = Counter(short.values())
    return {name: own if uses[own] == 1 else labels[name] for name, own in short.items()}
