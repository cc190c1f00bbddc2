"""The account of a fit's checks."""

from __future__ import annotations

import math
from collections.abc import Callable

from splinefit import diagnostics
from splinefit.summaries.document import Document, Section
from splinefit.summaries.numbers import p_text

_MEASURES = {
    "separation": "{:,.0f} rows certain",
    "basis size": "{:.1%} missed",
    "overdispersion": "variance ratio {:.2f}",
    "excess zeros": "{:.3g} times as many",
    "changing variance": "SD ratio {:.2f}",
    "proportional odds": "odds ratios differ {:.3g}-fold",
    "proportional hazards": "drift {:.2f}",
    "autocorrelation": "{:z.2f}",
    "influential rows": "shift {:.2f} SE",
    "concurvity": "{:.0%} mimicked",
}


def checks_document(
    examination: diagnostics.Examination, name_of: Callable[[str], str]
) -> Document:
    """A paragraph for each check that fired, then a line for each fault or check that passed."""
    by_check: dict[str, list[diagnostics.Verdict]] = {}
    for verdict in examination.verdicts:
        by_check.setdefault(verdict.check, []).append(verdict)
    facts = tuple(
        (check.capitalize(), advice) for check, own in by_check.items() if (advice := _advice(own))
    )
    rows = tuple(_row(verdict) for own in by_check.values() for verdict in _shown(own))
    header = ("check", "term", "result", "size", "p_value")
    captions = ["A check fires if a fault is both beyond chance and large enough to matter."]
    if len(rows) < len(examination.verdicts):
        captions.append("Where all the terms passed a check, the one that came nearest is shown.")
    title = f"{len(facts) or 'None'} of {len(by_check)} checks fired"
    table = Section("Checks", header, rows, tuple(captions), n_labels=4)
    return Document(title, facts, (table.renamed(name_of, column=1),), examination.notes)


def _advice(verdicts: list[diagnostics.Verdict]) -> str:
    """Findings that have the same remedy share it."""
    by_remedy: dict[str, list[str]] = {}
    for verdict in verdicts:
        if verdict.fired:
            by_remedy.setdefault(verdict.remedy, []).append(verdict.finding)
    return " ".join(" ".join([*findings, remedy]) for remedy, findings in by_remedy.items())


def _shown(verdicts: list[diagnostics.Verdict]) -> list[diagnostics.Verdict]:
    fired = [verdict for verdict in verdicts if verdict.fired]
    return fired or [max(verdicts, key=lambda verdict: verdict.statistic)]


def _row(verdict: diagnostics.Verdict) -> tuple[str, ...]:
    size = (
        "" if math.isnan(verdict.statistic) else _MEASURES[verdict.check].format(verdict.statistic)
    )
    size = f"{verdict.detail}: {size}" if verdict.detail else size
    result = "FIRED" if verdict.fired else "allowed for" if verdict.allowance else "ok"
    return verdict.check, verdict.term, result, size, p_text(verdict.p_value)
