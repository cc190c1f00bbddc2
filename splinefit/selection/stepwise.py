"""A greedy search for the terms with the least AIC or BIC."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, fields
from typing import cast

from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.specification import Specification
from splinefit.errors import SplinefitError, collecting_notes, counted, listing, note, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Expression, Formula, FormulaTerm
from splinefit.formula.writing import identity, with_terms
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.progress import progress
from splinefit.records import record, value_record
from splinefit.selection.common_rows import CommonRows, Fitter, training_tables, with_formula
from splinefit.selection.marginality import addable, droppable

_Key = frozenset[frozenset[Expression]]

_ORIGIN = "origin"
_TIE = 1e-4
"""Criteria this close are equal to within the fits' accuracy, and the smaller model wins."""


@value_record
class Move:
    """One step of the search, and the model that it led to."""

    action: str
    """"start", "drop" or "add"."""
    term: str
    edf: float
    deviance: float
    score: float


@record
class SelectedModel(FittedModel):
    """A model, and how the search came to it."""

    _: KW_ONLY
    criterion: str
    path: tuple[Move, ...]


@value_record
class Search:
    """The terms that must stay, those that may join, and what is made least."""

    lower: tuple[FormulaTerm, ...]
    upper: tuple[FormulaTerm, ...]
    direction: str
    criterion: str

    def neighbours(self, formula: Formula) -> Iterator[tuple[str, FormulaTerm, Formula]]:
        """Later terms are dropped first, so that of two that are aliased the earlier stays."""
        staying = set(map(identity, self.lower))
        for term in reversed(droppable(formula)) if self.direction != "forward" else ():
            if identity(term) not in staying:
                yield "drop", term, with_terms(formula, [t for t in formula.terms if t != term])
        for term in addable(formula, self.upper) if self.direction != "backward" else ():
            yield "add", term, with_terms(formula, [*formula.terms, term])


@record
class Origin:
    """What it takes to find a model again: its rows, and any search with the model it began at."""

    start: Specification
    rows: CommonRows
    search: Search | None = None

    @classmethod
    def of(cls, model: FittedModel, purpose: str, fit_model: Fitter) -> "Origin":
        """A search is kept beside the rows, and is not saved."""
        if searched := model.rows_for(purpose).summaries.get(_ORIGIN):
            return cast(Origin, searched)
        asked = model.specification
        return cls(asked, CommonRows.of([asked], training_tables(model, purpose), fit_model))


def select_terms(
    start: Specification, tables: Source[Table], search: Search, fit_model: Fitter
) -> SelectedModel:
    """`tables` hold the columns of all the terms that the search may try."""
    widest = with_terms(start.formula, search.upper)
    with collecting_notes(warn=False) as about_rows:
        rows = CommonRows.of([start, with_formula(start, widest, [])], tables, fit_model)

    def specified(formula: Formula) -> Specification:
        return with_formula(start, formula, [widest])

    with collecting_notes() as notes, progress("Selecting terms", "fits") as advance:
        trials = _Trials(lambda formula: rows.fit(specified(formula)), search.criterion, advance)
        formula, path = _descend(start.formula, search, trials)
        trials.warn_of_failures()
        note(
            f"The terms were chosen by stepwise {search.criterion}, in "
            f"{counted(len(path) - 1, 'step')} from {start.formula.text}. Tests and intervals "
            "ignore that selection, so the p-values are too small and the intervals too narrow."
        )
    final = rows.fit(specified(formula), warn=True)
    final.rows_for("a search").summaries[_ORIGIN] = Origin(start, rows, search)
    # The fit itself would blame the response for the rows that other terms lack.
    wrong, dropped = (
        [finding for finding in findings if finding.topic == "dropped rows"]
        for findings in (final.findings, about_rows.findings)
    )
    own = [line for line in final.notes if line not in map(str, wrong)]
    state = {field.name: getattr(final, field.name) for field in fields(final)}
    state["notes"] = (*map(str, dropped), *own, *notes)
    state["findings"] = (*dropped, *(each for each in final.findings if each not in wrong))
    return SelectedModel(**state, criterion=search.criterion, path=path)


class _Trials:
    """The score of each set of terms, which is fitted once."""

    def __init__(
        self, fit: Callable[[Formula], FittedModel], criterion: str, advance: Callable[[], None]
    ) -> None:
        self.fit, self.is_bayesian, self.advance = fit, criterion == "BIC", advance
        self.results: dict[_Key, tuple[float, float, float]] = {}
        self.refused: dict[str, str] = {}
        self.n_unsettled = 0

    def move(self, action: str, term: str, formula: Formula) -> Move:
        key = _key(formula)
        if key not in self.results:
            try:
                self.results[key] = self._measure(formula)
            except SplinefitError as error:
                if action != "add":
                    raise
                self.refused.setdefault(term, str(error))
                self.results[key] = math.nan, math.nan, math.inf
            self.advance()
        return Move(action, term, *self.results[key])

    def _measure(self, formula: Formula) -> tuple[float, float, float]:
        model = self.fit(formula)
        self.n_unsettled += not model.converged
        score = information_criterion(model, bayesian=self.is_bayesian)
        return float(model.posterior.edf.sum()), model.statistics.deviance, score

    def warn_of_failures(self) -> None:
        if self.refused:
            warn(
                f"The search passed over {listing(self.refused)}, which could not be added. "
                + next(iter(self.refused.values()))
            )
        if self.n_unsettled:
            warn(
                f"{self.n_unsettled} of the {counted(len(self.results), 'trial fit')} reached no "
                "optimum, as when the classes are separated, so the search may have gone astray."
            )


def _descend(formula: Formula, search: Search, trials: _Trials) -> tuple[Formula, tuple[Move, ...]]:
    path, visited = [trials.move("start", "", formula)], {_key(formula)}
    while True:
        best: tuple[Move, Formula] | None = None
        for action, term, neighbour in search.neighbours(formula):
            if _key(neighbour) in visited:
                continue
            move = trials.move(action, term.label, neighbour)
            if best is not None:
                bar = best[0].score - _TIE
            else:
                bar = path[-1].score + (_TIE if action == "drop" else -_TIE)
            if move.score < bar:
                best = move, neighbour
        if best is None:
            return formula, tuple(path)
        move, formula = best
        path.append(move)
        visited.add(_key(formula))


def _key(formula: Formula) -> _Key:
    return frozenset(map(identity, formula.terms))
