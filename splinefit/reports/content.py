"""What a report says, in no particular format. All its text is plain."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit import __version__
from splinefit.diagnostics.examination import Examination
from splinefit.summaries.checks import checks_document
from splinefit.summaries.document import Document, Section
from splinefit.summaries.numbers import df_text, estimate_texts, journal_p

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("numpy", "scipy", "pandas", "formulaic", "matplotlib")


@dataclass(frozen=True)
class Picture:
    name: str
    """A plain word, for its file."""
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Chapter:
    """Its parts are shown in this order."""

    title: str
    paragraphs: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    tables: Sequence[Section] = ()
    pictures: Sequence[Picture] = ()
    notes: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not any((self.paragraphs, self.facts, self.tables, self.pictures, self.notes))


@dataclass(frozen=True)
class Report:
    title: str
    chapters: Sequence[Chapter]

    @property
    def pictures(self) -> list[Picture]:
        return [picture for chapter in self.chapters for picture in chapter.pictures]


def compose(
    *,
    title: str,
    summary: Document,
    effects: pd.DataFrame,
    level: float,
    term_pictures: Sequence[Picture],
    examination: Examination,
    draw_residuals: Callable[[], Figure],
) -> Report:
    checks = checks_document(examination)
    residuals = [Picture("residuals", "The residuals, and each row's influence.", draw_residuals)]
    omissions = list(checks.notes)
    if examination.obstacle:
        residuals = []
        omissions.append(f"The plots of residuals are left out, as {examination.obstacle}.")
    faults = ", ".join(name.lower() for name, _ in checks.facts)
    warning = [("Checks", f"{faults}: see Diagnostics before relying on this")] if faults else []
    versions = [
        f"Python {platform.python_version()}",
        f"splinefit {__version__}",  # a checkout that is not installed has no metadata
        *(f"{package} {version(package)}" for package in _PACKAGES),
    ]
    chapters = [
        Chapter("Model", facts=[("Kind", summary.title), *summary.facts, *warning]),
        Chapter("Methods", [effects.attrs["methods"]]),
        Chapter(
            "Effects",
            tables=[_effects(effects, level)] * bool(len(effects)),
            pictures=term_pictures,
        ),
        Chapter("Estimates", tables=summary.sections),
        Chapter(
            "Diagnostics", [f"{checks.title}."], checks.facts, checks.sections, residuals, omissions
        ),
        Chapter("Notes", notes=summary.notes),
        Chapter("Versions", [f"{', '.join(versions)}."]),
    ]
    return Report(title, [chapter for chapter in chapters if not chapter.is_empty])


def _effects(effects: pd.DataFrame, level: float) -> Section:
    """A variable's name and tests stand in its first row only."""
    rows = []
    for row, is_first in zip(
        effects.to_dict("records"), ~effects["variable"].duplicated(), strict=True
    ):
        contrast = row["contrast"] + (f", at {row['given']}" if row["given"] else "")
        tests = df_text(row["df"]), journal_p(row["p_overall"]), journal_p(row["p_nonlinear"])
        name, *shown = (row.get("label", row["variable"]), *tests) if is_first else [""] * 4
        rows.append((name, contrast, *_estimate(row), *shown))
    header = ("Variable", "Contrast", "Estimate", f"{100 * level:g}% interval", "df")
    name = effects.attrs["effect"]
    return Section(
        name[0].upper() + name[1:],
        (*header, "p overall", "p non-linear"),
        tuple(rows),
        tuple(_effect_captions(effects)),
        n_labels=2,
    )


def _effect_captions(effects: pd.DataFrame) -> Iterator[str]:
    yield "The df and p overall are of the variable in all the terms that use it."
    if effects["p_nonlinear"].notna().any():
        yield "p non-linear tests that its effect is a straight line on the link scale."
    if (effects["estimate"].isna() & (effects["contrast"] != "")).any():
        yield "A contrast is not estimable where the outcomes are separated or a term is aliased."


def _estimate(row: dict[Any, Any]) -> tuple[str, str]:
    estimate, interval = estimate_texts(row["estimate"], row["conf_low"], row["conf_high"])
    return estimate or "not estimable" * bool(row["contrast"]), interval
