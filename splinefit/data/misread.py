"""Recognising numbers, dates and missing values that were read from a file as text."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from splinefit.data.columns import Level
from splinefit.errors import suggestion
from splinefit.records import value_record

_SPELLINGS_OF_MISSING = frozenset(
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?", "na", "n/a", "n.a.", "<na>"}
    | {"nan", "nat", "null", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "\\n"}
)
_USUAL_SPELLINGS = frozenset[Level](
    case(text) for text in _SPELLINGS_OF_MISSING for case in (str.lower, str.upper, str.title)
)

_SIGN = r"[-+\N{MINUS SIGN}]?"
_UNIT = r"\s?[%$€£¥₹]\s?"
_PLAIN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_DIGITS = (
    r"(\d+([.,]\d*)?([eE][-+]?\d+)?|[.,]\d+"
    r"|\d{1,3}((,\d\d)*,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+(,\d+)?"
    r"|\d{1,3}([\s'\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+([.,]\d+)?)"
)
_AMOUNT = rf"{_SIGN}({_UNIT})?{_SIGN}{_DIGITS}({_UNIT})?"
_NUMBER = re.compile(rf"{_AMOUNT}|\({_AMOUNT}\)|{_DIGITS}-")
_MEASURE = re.compile(rf"{_SIGN}{_DIGITS}\s?(?P<unit>°?[^\W\d][\w/]*\.?|°)")
_MARK = re.compile(r"[,\s'\N{RIGHT SINGLE QUOTATION MARK}]|\..*\.")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d\d(\d\d)?"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}})([T ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_SAMPLE = 10_000
_LONGEST_VALUE = 60  # longer text is no number or date, and is not searched

# Measurements with stray words have many numbers, and few words for their count. Categories such
# as "2", "4", "more" have few numbers, though somewhat more if they end in a band such as "7+".
_MOST_WORDS_A_VALUE = 0.25
_FEWEST_AMONG_BANDS = 15


@value_record
class Misreading:
    """What a column holds, with a value that shows it, and how to mend it."""

    finding: str
    remedy: str


def is_missing_spelt(level: Level) -> bool:
    return isinstance(level, str) and level.strip().casefold() in _SPELLINGS_OF_MISSING


def misreading_of(levels: Sequence[Level]) -> Misreading | None:
    """Why these distinct values look like numbers or dates read as text, if they do."""
    if not any(isinstance(level, str) for level in levels):
        return None
    if len(levels) > 5 * _SAMPLE:  # an id column may have millions of levels, too many to search
        spellings = sorted(_USUAL_SPELLINGS.intersection(levels), key=str)
        levels = [*levels[:: len(levels) // _SAMPLE], *spellings]
    blanks = [level for level in levels if is_missing_spelt(level)]
    values = [level for level in levels if not is_missing_spelt(level)]
    numbers, words = _split(values, _NUMBER)
    if _prevail(numbers, words):
        return _misread_numbers(
            [level for level in numbers if isinstance(level, str)], words + blanks
        )
    dates, words = _split([level for level in values if isinstance(level, str)], _DATE)
    if _prevail(dates, words):
        finding = f"dates as text, such as {dates[0]!r}"
        if others := words + blanks:
            finding += f", and {others[0]!r} is among them"
        return Misreading(finding, "Convert it with pd.to_datetime and its format=")
    return _misread_measures(words)


def _misread_measures(texts: list[Level]) -> Misreading | None:
    """Many numbers with one unit, as in '71 kg'. A few, as in '5 mg' and '10 mg', are groups."""
    matches = [_MEASURE.fullmatch(str(text).strip()) for text in _split(texts, _MEASURE)[0]]
    measures = [match for match in matches if match]
    for unit, count in Counter(match["unit"] for match in measures).most_common(1):
        if count >= _FEWEST_AMONG_BANDS and len(texts) - count <= _MOST_WORDS_A_VALUE * count:
            return _with_unit(next(match[0] for match in measures if match["unit"] == unit))
    return None


def _with_unit(example: str) -> Misreading:
    return Misreading(
        f"numbers as text with a unit, such as {example!r}",
        "Remove the unit with .str.replace, then convert it with pd.to_numeric",
    )


def column_advice(name: str, columns: Collection[str]) -> str | None:
    """Why there is no such column, if the names show that a file was read wrongly."""
    for column in columns:
        for mark in ";\t|,":
            if mark in column and name in (part.strip(' "') for part in column.split(mark)):
                return f"It is part of the name {column!r}, so read the file with sep={mark!r}."
    unnamed = [column for column in columns if column.startswith("Unnamed: ")]
    if set(unnamed) - {"Unnamed: 0"} and not suggestion(name, columns).endswith("?"):
        return (
            f"There are names such as {unnamed[-1]!r}, so the file's first line may not be its "
            "header. Read it with skiprows= or header=."
        )
    return None


def _split(levels: Sequence[Level], pattern: re.Pattern[str]) -> tuple[list[Level], list[Level]]:
    """Those that are not text or that match, and the rest."""
    matching: list[Level] = []
    rest: list[Level] = []
    for level in levels:
        matches = not isinstance(level, str) or (
            len(text := level.strip()) <= _LONGEST_VALUE and pattern.fullmatch(text)
        )
        (matching if matches else rest).append(level)
    return matching, rest


def _prevail(values: list[Level], words: list[Level]) -> bool:
    if not values or len(words) > _MOST_WORDS_A_VALUE * len(values):
        return False
    has_band = any(re.search(r"\d", str(word)) for word in words)
    return len(values) >= _FEWEST_AMONG_BANDS or not has_band


def _misread_numbers(numbers: list[str], others: list[Level]) -> Misreading:
    """Spelling comes first, since coercing '12,5' to a number would lose it without a word."""
    spelt = [text for text in numbers if not _PLAIN.fullmatch(text.strip())]
    if with_unit := [text for text in spelt if re.search(_UNIT, text)]:
        return _with_unit(with_unit[0])
    if marked := [text for text in spelt if _MARK.search(text.strip())]:
        return Misreading(
            f"numbers as text with a decimal comma or a thousands separator, such as {marked[0]!r}",
            "Read the file with decimal= or thousands= set to the marks that it uses",
        )
    if spelt:
        return Misreading(
            f"numbers as text with an unusual sign, such as {spelt[0]!r}",
            "Write the sign as a '-' in front, then convert it with pd.to_numeric",
        )
    if others:
        return Misreading(
            f"numbers as text, because {others[0]!r} is among them",
            "If that marks a missing value, read the file with na_values=, or convert the column "
            "with pd.to_numeric(..., errors='coerce')",
        )
    padded = [text for text in numbers if text != text.strip()]
    if padded:
        return Misreading(
            f"numbers as text padded with spaces, such as {padded[0]!r}",
            "Convert it with .str.strip() and pd.to_numeric",
        )
    return Misreading(f"numbers as text, such as {numbers[0]!r}", "Convert it with pd.to_numeric")
