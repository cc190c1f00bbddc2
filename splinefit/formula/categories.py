"""Row-wise functions that make categories.

Those named in angle brackets cannot be written in a formula. Freezing puts them in place of the
functions that first need to see all the rows.
"""

import itertools
import math

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Column, Labels, Level, Numbers
from splinefit.data.levels import as_level, codes_in, labels_from, level_text, occurring
from splinefit.errors import SplinefitError, counted, listing
from splinefit.formula.arguments import Signature, flag_setting, flattened, numbers_setting
from splinefit.formula.operands import Operand, RowFunction
from splinefit.formula.syntax import Value

MAX_COMBINATIONS = 100_000


def _levels_setting(value: Value) -> tuple[Level, ...]:
    return tuple(as_level(item) for item in flattened(value))


def _renamed(codes: Integers, n_levels: int, labels: Value) -> Labels:
    """Levels that are given one label are merged, as in R."""
    names = _levels_setting(labels)
    if len(names) != n_levels:
        raise SplinefitError(
            f"labels has {counted(len(names), 'value')} for {counted(n_levels, 'level')}. "
            "Give one for each."
        )
    merged = tuple(dict.fromkeys(names))
    return Labels(codes_in(Labels(codes, names), merged, "labels"), merged, declared=True)


def to_15_digits(value: float) -> float:
    return float(f"{value:.15g}")


def _factor(
    x: Operand,
    levels: Value = None,
    labels: Value = None,
    exclude: Value = None,
    ordered: Value = None,
    near: Value = None,
) -> Column:
    """Ordered or not, a factor is coded in the same way. `near` is learned by freezing."""
    found = x.labels if near is None else _merged(x.labels, numbers_setting("near", near))
    if levels is None and exclude is None:
        return found
    wanted = found.levels if levels is None else _levels_setting(levels)
    if len(set(wanted)) < len(wanted):
        raise SplinefitError(f"levels has a value twice: {listing(wanted)}.")
    if exclude is not None:
        every = Labels(np.arange(len(wanted)), wanted)
        is_kept = codes_in(every, _levels_setting(exclude), x.label, unseen=-1) < 0
        wanted = tuple(itertools.compress(wanted, is_kept))
    codes = codes_in(found, wanted, x.label, unseen=-1)
    if levels is None:
        return Labels(codes, wanted, found.declared)
    return _renamed(codes, len(wanted), wanted if labels is None else labels)


def _merged(labels: Labels, near: Floats) -> Labels:
    """A number that agrees with one of those `near` to 15 digits is taken for it."""
    known = {to_15_digits(value): as_level(value) for value in near.tolist()}
    levels = [
        level if isinstance(level, str) else known.get(to_15_digits(level), level)
        for level in labels.levels
    ]
    return labels if tuple(levels) == labels.levels else labels_from(labels.codes, levels)


def _in_order(x: Operand, levels: Value) -> Column:
    """The learned levels first. New ones follow, for the model to report as unseen."""
    labels, learned = x.labels, _levels_setting(levels)
    is_new = codes_in(labels, learned, x.label, unseen=-1) < 0
    ordered = (*learned, *occurring(labels.take(is_new)))
    return Labels(codes_in(labels, ordered, x.label), ordered, declared=True)


def _numbered_from_one(codes: Integers) -> Numbers:
    return Numbers(np.where(codes < 0, np.nan, codes + 1.0))


def _level_number(x: Operand, levels: Value) -> Column:
    return _numbered_from_one(codes_in(x.column, _levels_setting(levels), x.label))


def _interaction(
    *operands: Operand, sep: Value = ".", drop: Value = None, lex_order: Value = False
) -> Column:
    """As in R, the first factor varies fastest unless in `lex_order`. Unused levels always drop."""
    step = 1 if flag_setting("lex.order", lex_order) else -1
    factors = [operand.labels for operand in operands[::step]]
    if (size := math.prod(len(labels.levels) for labels in factors)) > MAX_COMBINATIONS:
        raise SplinefitError(
            f"There are {counted(size, 'combination')} of levels, and the limit is "
            f"{MAX_COMBINATIONS:,}. Cross fewer factors, or make the groups a column."
        )
    combinations = itertools.product(*(map(level_text, labels.levels) for labels in factors))
    levels = tuple(str(sep).join(combination[::step]) for combination in combinations)
    if len(set(levels)) < size:
        raise SplinefitError(f"sep={sep!r} gives two combinations one name. Choose another.")
    codes = np.zeros(1, dtype=np.intp)
    for labels in factors:
        codes = np.where(
            (codes < 0) | labels.missing(), -1, codes * len(labels.levels) + labels.codes
        )
    return Labels(codes, levels, declared=True)


def _bins(x: Operand, edges: Value, labels: Value, right: bool, closed: bool) -> Column:
    """`closed` includes the one outer edge that would be left out."""
    values, bounds = x.numbers, numbers_setting("breaks", edges)
    n_bins = len(bounds) - 1
    codes = np.searchsorted(bounds, values, side="left" if right else "right") - 1
    if closed:
        codes[values == bounds[0 if right else -1]] = 0 if right else n_bins - 1
    codes[(codes >= n_bins) | np.isnan(values)] = -1
    return _numbered_from_one(codes) if labels is False else _renamed(codes, n_bins, labels)


def interval_labels(edges: Floats, digits: int, *, right: bool, closed: bool) -> tuple[str, ...]:
    """Labels such as "(17.9,33.5]", with the fewest digits from `digits` that tell edges apart."""
    for shown in range(digits, 18):
        texts = [f"{edge + 0.0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    last = len(edges) - 2
    return tuple(
        ("[" if not right or (closed and i == 0) else "(")
        + f"{low},{high}"
        + ("]" if right or (closed and i == last) else ")")
        for i, (low, high) in enumerate(itertools.pairwise(texts))
    )


CATEGORIES = {
    "factor": RowFunction(_factor, Signature(settings=("levels", "labels", "exclude", "ordered"))),
    "as.factor": RowFunction(_factor),
    "interaction": RowFunction(_interaction, Signature(None, ("sep", "drop", "lex.order"))),
    "<labels>": RowFunction(lambda x: x.labels),
    "<in order>": RowFunction(_in_order),
    "<level number>": RowFunction(_level_number),
    "<bins>": RowFunction(_bins),
}
