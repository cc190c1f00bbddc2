"""A report's tables of effects: of one model, and of several side by side."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from splinefit.summaries.document import Section
from splinefit.summaries.numbers import df_text, estimate_texts, journal_p, shared_places

Row = dict[Any, Any]

_TESTS = {
    "p_overall": ("p overall", "p overall tests that the variable has no effect in any term."),
    "p_nonlinear": (
        "p non-linear",
        "p non-linear tests that its effect is a straight line on the link scale.",
    ),
    "p_interaction": (
        "p interaction",
        "p interaction tests that its effect on the link scale is the same in all the subgroups.",
    ),
    "p_heterogeneity": (
        "p equal",
        "p equal tests that the estimates shown for the subgroups are the same.",
    ),
}
_ENDS = ["estimate", "conf_low", "conf_high"]
_MOST_WITH_INTERVALS_BESIDE = 3
"""With more models, an interval stands under its estimate, so that the table fits a page."""


def effect_title(effects: pd.DataFrame) -> str:
    name: str = effects.attrs["effect"]
    return name[0].upper() + name[1:]


def effects_section(effects: pd.DataFrame, title: str, level: float) -> Section:
    """A variable's name stands in its first row only, as do the tests that its rows share."""
    tests, rows = _tests_in([effects]), []
    for _, own in itertools.groupby(_records(effects), lambda row: row["variable"]):
        records = list(own)
        shown = [(df_text(row["df"]), *(journal_p(row[t]) for t in tests)) for row in records]
        if len(set(shown)) == 1:
            shown[1:] = [("",) * len(shown[0])] * len(shown[1:])
        for i, (row, numbers) in enumerate(zip(records, shown, strict=True)):
            rows.append((_name(row) * (i == 0), _contrast(row), *_estimate(row), *numbers))
    header = ("Variable", "Contrast", "Estimate", f"{100 * level:g}% interval", "df")
    return Section(
        title,
        (*header, *(_TESTS[test][0] for test in tests)),
        tuple(rows),
        ("The df are the variable's, in all the terms that use it.", *_captions([effects])),
        n_labels=2,
    )


def side_by_side(
    effects: Mapping[str, pd.DataFrame],
    titles: Mapping[str, str],
    facts: Mapping[str, Mapping[str, str]],
    level: float,
    captions: Sequence[str],
) -> Section:
    """A column for each model. `facts` has, by model, the lines for the foot of the table."""
    tables = list(effects.values())
    records = [_records(table) for table in tables]
    title, *others = dict.fromkeys(titles.values())
    rows = [("Estimate", "", *(titles.get(name, "") for name in effects))] if others else []
    names = {row["variable"]: _name(row) for own in reversed(records) for row in own}
    for variable in dict.fromkeys(row["variable"] for own in records for row in own):
        its_rows = [[row for row in own if row["variable"] == variable] for own in records]
        lines = [*_estimate_lines(its_rows), *_test_lines(its_rows)]
        rows += [(names[variable] * (i == 0), *line) for i, line in enumerate(lines)]
    fullest_first = sorted(facts.values(), key=len, reverse=True)
    for fact in dict.fromkeys(fact for own in fullest_first for fact in own):
        rows.append((fact, "", *(facts.get(name, {}).get(fact, "") for name in effects)))
    return Section(
        f"{'Effects' if others else title} ({100 * level:g}% interval)",
        ("Variable", "Contrast", *effects),
        tuple(rows),
        (*_captions(tables), *captions),
        n_labels=2,
    )


def _estimate_lines(by_model: list[list[Row]]) -> Iterator[tuple[str, ...]]:
    """Estimates share a line only if they are of the same contrast."""
    found = [_by_contrast(rows) for rows in by_model]
    for key in dict.fromkeys(key for own in found for key in own):
        texts = [_estimate(own[key]) if key in own else ("", "") for own in found]
        estimates = [estimate for estimate, _ in texts]
        intervals = [interval and f"({interval})" for _, interval in texts]
        if len(by_model) <= _MOST_WITH_INTERVALS_BESIDE:
            yield key[0], *(" ".join(own).strip() for own in zip(estimates, intervals, strict=True))
        else:
            yield from ((key[0], *estimates), ("", *intervals))


def _by_contrast(rows: list[Row]) -> dict[tuple[str, int], Row]:
    """Numbered, since two contrasts may read alike once they are rounded."""
    seen: Counter[str] = Counter()
    found = {}
    for row in (row for row in rows if row["contrast"]):
        seen[_contrast(row)] += 1
        found[_contrast(row), seen[_contrast(row)]] = row
    return found


def _test_lines(by_model: list[list[Row]]) -> Iterator[tuple[str, ...]]:
    for test, (name, _) in _TESTS.items():
        found = (
            dict.fromkeys(row[test] for row in own if pd.notna(row.get(test))) for own in by_model
        )
        texts = ["; ".join(map(journal_p, own)) for own in found]  # several, if each class has one
        if any(texts):
            yield name, *texts


def _name(row: Row) -> str:
    return str(row.get("label", row["variable"]))


def _contrast(row: Row) -> str:
    word = "for" if "class" in row else "at"
    return str(row["contrast"]) + (f", {word} {row['given']}" if row["given"] else "")


def _records(effects: pd.DataFrame) -> list[Row]:
    """The rows, each with the decimals that they all share."""
    places = shared_places(effects[_ENDS].to_numpy())
    return effects.assign(places=places).to_dict("records")


def _estimate(row: Row) -> tuple[str, str]:
    estimate, interval = estimate_texts(*(row[name] for name in (*_ENDS, "places")))
    return estimate or "not estimable" * bool(row["contrast"]), interval


def _tests_in(tables: Sequence[pd.DataFrame]) -> list[str]:
    return [t for t in _TESTS if any(t in own and own[t].notna().any() for own in tables)]


def _captions(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    yield from (_TESTS[test][1] for test in _tests_in(tables))
    if any((own["estimate"].isna() & (own["contrast"] != "")).any() for own in tables):
        yield "A contrast is not estimable where the outcomes are separated or a term is aliased."
