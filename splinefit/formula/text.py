"""Row-wise functions that make text, or read numbers from it."""

import numpy as np
import pandas as pd

from splinefit.data.columns import Column, Labels, Level, Numbers
from splinefit.data.levels import labels_from, occurring
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import Signature
from splinefit.formula.operands import Operand, RowFunction
from splinefit.formula.syntax import Value


def _written(level: Level) -> str:
    """As R writes it: to 15 digits, and with an exponent if that is shorter."""
    if isinstance(level, bool):
        return str(level).upper()
    if not isinstance(level, float):
        return str(level)
    if 1e-3 <= abs(level) < 99_999:  # where an exponent is never shorter
        return f"{level:.15g}"
    if np.isinf(level):
        return "Inf" if level > 0 else "-Inf"
    rounded = float(f"{level:.15g}")
    plain = np.format_float_positional(rounded, trim="-")
    return min(plain, np.format_float_scientific(rounded, trim="-"), key=len)


def _as_character(x: Operand) -> Labels:
    labels = x.labels
    return labels_from(labels.codes, [_written(level) for level in labels.levels])


def _paste(*operands: Operand, sep: Value = " ") -> Column:
    if not isinstance(sep, str):
        raise SplinefitError(f"sep must be text in quotes, not {sep!r}.")
    joined, *others = map(_as_character, operands)
    for other in others:
        joined = _joined(joined, other, sep)
    return joined


def _joined(first: Labels, second: Labels, sep: str) -> Labels:
    """Only the pairs that occur are written out."""
    n_second = len(second.levels)
    pairs = first.codes.astype(np.intp) * n_second + second.codes
    present = ~(first.missing() | second.missing())
    codes = np.full(len(pairs), -1)
    codes[present], found = pd.factorize(pairs[present])
    positions = (divmod(pair, n_second) for pair in found.tolist())
    return labels_from(codes, [f"{first.levels[i]}{sep}{second.levels[j]}" for i, j in positions])


def _number_spelt(x: Operand) -> Column:
    labels = x.labels
    numbers = {level: _number(level) for level in occurring(labels)}
    if None in numbers.values():
        return Numbers(x.numbers)  # which says what is wrong with the text
    return Numbers(np.array([*map(numbers.get, labels.levels), None], dtype=float)[labels.codes])


def _number(level: Level) -> float | None:
    try:
        return None if "_" in str(level) else float(level)  # Python alone reads 1_2 as 12
    except (ValueError, OverflowError):
        return None


TEXT = {
    "as.character": RowFunction(_as_character),
    "paste": RowFunction(_paste, Signature(None, ("sep",))),
    "paste0": RowFunction(lambda *operands: _paste(*operands, sep=""), Signature(None)),
    "<number spelt>": RowFunction(_number_spelt),
}
