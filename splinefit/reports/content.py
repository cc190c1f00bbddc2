"""What a report says, in no particular format. All its text is plain."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from splinefit import __version__
from splinefit.records import value_record
from splinefit.summaries.document import Document, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("numpy", "scipy", "pandas", "formulaic", "matplotlib")


@value_record
class Picture:
    name: str
    """A plain word, for its file."""
    caption: str
    draw: Callable[[], Figure]


@value_record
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


@value_record
class Report:
    title: str
    chapters: Sequence[Chapter]

    @property
    def pictures(self) -> list[Picture]:
        return [picture for chapter in self.chapters for picture in chapter.pictures]


@value_record
class Findings:
    """What a report has of one fit, beyond its summary."""

    counts: Sequence[tuple[str, str]]
    methods: str
    effects: Sequence[Section]
    effect_pictures: Sequence[Picture]
    term_pictures: Sequence[Picture]
    checks: Document
    obstacle: str
    """Why there are no residuals to draw, if there are none."""
    draw_residuals: Callable[[], Figure]
    validation: Chapter | None


def compose(title: str, summary: Document, found: Findings) -> Report:
    checks = found.checks
    caption = "The residuals, and each row's influence."
    residuals, omissions = [Picture("residuals", caption, found.draw_residuals)], list(checks.notes)
    if obstacle := found.obstacle:
        residuals = []
        omissions.append(f"The plots of residuals are left out, as {obstacle}.")
    faults = ", ".join(name.lower() for name, _ in checks.facts)
    warning = [("Checks", f"{faults}: see Diagnostics before relying on this")] if faults else []
    facts = [("Kind", summary.title), *summary.facts, *warning]
    after_rows = [name for name, _ in facts].index("Rows") + 1
    facts[after_rows:after_rows] = found.counts
    return report_of(
        title,
        Chapter("Model", facts=facts),
        Chapter("Methods", [found.methods]),
        Chapter("Effects", tables=found.effects, pictures=found.effect_pictures),
        *filter(None, [found.validation]),
        Chapter("Estimates", tables=summary.sections, pictures=found.term_pictures),
        Chapter(
            "Diagnostics", [f"{checks.title}."], checks.facts, checks.sections, residuals, omissions
        ),
        Chapter("Notes", notes=summary.notes),
    )


def report_of(title: str, *chapters: Chapter) -> Report:
    """Of those that have something to say, and then the versions."""
    versions = [
        f"Python {platform.python_version()}",
        f"splinefit {__version__}",  # a checkout that is not installed has no metadata
        *(f"{package} {version(package)}" for package in _PACKAGES),
    ]
    last = Chapter("Versions", [f"{', '.join(versions)}."])
    return Report(title, [chapter for chapter in (*chapters, last) if not chapter.is_empty])
