"""The bootstrap's estimate of how much a model's own rows flatter its scores.

Efron (1983, JASA 78, 316-331); Harrell, Lee and Mark (1996, Statistics in Medicine 15, 361-387).
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from splinefit.arrays import Integers
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.source import InMemory, in_memory
from splinefit.designs.response import weights_of, with_weight
from splinefit.designs.specification import GIVEN_WEIGHTS, Specification
from splinefit.designs.survival.episodes import training_frame, with_varying_columns
from splinefit.errors import SplinefitError, collecting_notes, counted, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.survival import is_strata
from splinefit.formula.syntax import Expression, FormulaTerm, Name, substituted
from splinefit.prediction.prediction_tables import with_precisions
from splinefit.prediction.scores import scores
from splinefit.progress import progress
from splinefit.records import record
from splinefit.selection.other_rows import predictable, timed_by_position, with_positions
from splinefit.selection.resampling import Bootstrap, Groups, Resample, crossed, matched_by
from splinefit.selection.stepwise import Origin, SelectedModel, select_terms
from splinefit.terms.variables import Variable, make_frame

PURPOSE = "validation by the bootstrap"
_BY_ROW = ["mean_deviance", "log_score", "coverage", "width"]
"""Means over rows, which a resample of frequencies has fewer of."""
_CLUSTER, _SERIES = "(cluster)", "(series)"


def counted_frame(model: FittedModel) -> Table:
    """The training rows that have weight."""
    in_memory((training := model.rows_for(PURPOSE)).frames, PURPOSE)
    return with_weight(training_frame(model.design, model.response, training))


def counted_rows(model: FittedModel) -> Integers:
    """Their positions in the data."""
    training = model.rows_for(PURPOSE)
    has_weight = weights_of(in_memory(training.frames, PURPOSE)) > 0
    return np.flatnonzero(in_memory(training.rows, PURPOSE).kept)[has_weight]


def optimism_table(
    model: FittedModel,
    origin: Origin,
    bootstrap: Bootstrap,
    size: int,
    rng: np.random.Generator,
    level: float,
) -> pd.DataFrame:
    """A row a score. Its optimism is a mean over the resamples in which it is defined."""
    apparent = pd.Series(_scores_in(model, counted_frame(model), level)).drop("nobs")
    refits, troubles, gaps = _Refits(model, origin, bootstrap), _Troubles(), []
    with progress("Validating", "resamples", size) as advance:
        for _ in range(size):
            try:
                with collecting_notes(warn=False):
                    gaps.append(refits.gap(bootstrap.draw(rng), level, troubles))
            except SplinefitError as error:
                troubles.failed(str(error), size)
            advance()
    optimism = pd.DataFrame(gaps)[apparent.index].replace([-np.inf, np.inf], np.nan)
    troubles.tell(size, (optimism.isna().any() & apparent.notna()).loc[lambda lacks: lacks].index)
    if isinstance(model, SelectedModel) and origin.search is None:
        warn(
            "A saved model does not hold its stepwise search, so the resamples keep its terms, and "
            "the optimism is too small. Validate the fit that step() returns."
        )
    table = pd.DataFrame({"apparent": apparent, "optimism": optimism.mean()})
    table["corrected"] = table["apparent"] - table["optimism"]
    heading = f"{counted(len(gaps), 'resample')} of {bootstrap.description}"
    table = table.rename_axis(index="score", columns=heading)
    return table.drop(_BY_ROW, errors="ignore") if bootstrap.are_frequencies else table


def _scores_in(model: FittedModel, frame: Table, level: float) -> dict[str, float]:
    frame = with_precisions(frame, model.response.precisions(frame))
    return scores(model, frame, model.design.predictors, level)


class _Troubles:
    """What went wrong in the resamples, to be told once."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.causes: Counter[str] = Counter()
        self.n_left_out: list[int] = []
        self.n_unsettled = 0

    def failed(self, error: str, size: int) -> None:
        self.errors.append(error)
        if len(self.errors) > size / 2:
            raise SplinefitError(
                f"The model fits all its rows, but not most resamples of them. {self.errors[0]}"
            )

    def tell(self, size: int, undefined: Iterable[str]) -> None:
        if self.errors:
            warn(
                f"{len(self.errors):,} of the {size:,} resamples could not be used, so the "
                f"optimism may be too small. In the first: {self.errors[0]}"
            )
        if self.n_unsettled:
            warn(
                f"{self.n_unsettled:,} of the {size:,} resamples reached no optimum, as when the "
                "classes are separated. They are counted as they stand."
            )
        if self.n_left_out:
            warn(
                f"{len(self.n_left_out):,} of the {size:,} resamples lack "
                f"{listing((cause for cause, _ in self.causes.most_common()), 3)}, and so cannot "
                f"predict up to {counted(max(self.n_left_out), 'row')}, which their scores leave "
                'out. Merge rare levels or bins, or use a random effect, s(g, bs="re").'
            )
        if names := list(undefined):
            warn(
                f"Some resamples have no finite {listing(names)}, as when the classes are "
                "separated or no term is left. That optimism is the mean of the others."
            )


@record
class _Refits:
    """The model's whole fit, with a new column for each id that a copy of a unit must not share."""

    model: FittedModel
    origin: Origin
    bootstrap: Bootstrap

    def gap(self, resample: Resample, level: float, troubles: _Troubles) -> "pd.Series[float]":
        """Between the scores of a resample's fit on its own rows, and on the original ones."""
        trial = self._fit(InMemory(self._table_of(resample)))
        known, frame, causes = predictable(trial, self._original)
        response = replace(trial.response, weight_unit=1.0)
        observed = make_frame(response.variables, self._original.take(known))
        frame = response.observe(frame.with_columns(observed.columns))
        frame = with_varying_columns(trial.design, response, self._original.take(known), frame)
        own, tested = (_scores_in(trial, rows, level) for rows in (counted_frame(trial), frame))
        troubles.n_unsettled += not trial.converged
        troubles.causes.update(causes)
        troubles.n_left_out += [int(np.sum(~known))] * bool(causes)
        return pd.Series(own) - pd.Series(tested)

    def _fit(self, tables: InMemory[Table]) -> FittedModel:
        fit_model, search = self.origin.rows.fit_model, self.origin.search
        if search is None:
            return fit_model(self._specification, tables, warn=False)
        lower, upper = map(self._with_new_ids, (search.lower, search.upper))
        search = replace(search, lower=lower, upper=upper)
        return select_terms(self._specification, tables, search, fit_model)

    def _table_of(self, resample: Resample) -> Table:
        rows, columns = resample.rows, dict[str, Column]()
        for name, codes in self._ids.items():
            own = crossed(resample.copies, codes[rows])
            columns[name] = Labels(own, tuple(range(own.max() + 1)))
        columns[GIVEN_WEIGHTS] = Numbers(resample.weights)
        return self._original.take(rows).with_columns(columns)

    @cached_property
    def _original(self) -> Table:
        """Its ids are negative, so that to a resample's fit they are new groups."""
        part = in_memory(self.origin.rows.rows, PURPOSE)
        table = with_positions(self.model, part).take(counted_rows(self.model))
        columns: dict[str, Column] = {GIVEN_WEIGHTS: Numbers(self.bootstrap.weights)}
        for name, codes in self._ids.items():
            columns[name] = Labels(codes, tuple(range(-codes.max() - 1, 0)))
        return table.with_columns(columns)

    @cached_property
    def _ids(self) -> dict[str, Integers]:
        """By the name of each new column, the original rows' codes."""
        response, frame = self.model.response, counted_frame(self.model)
        ids = {_name_of(v): v.codes(frame) for own in self._nested.values() for v in own}
        if response.cluster:
            ids[_CLUSTER] = response.cluster.codes(frame)
        if series := response.series:
            ids[_SERIES] = series.by.codes(frame) if series.by else np.zeros(frame.n_rows, int)
        return ids

    @cached_property
    def _nested(self) -> dict[str, tuple[Variable, ...]]:
        """By the formula's term, the ids of groups that each lie within one unit."""
        frame, units = counted_frame(self.model), self.bootstrap.units
        nested, sets = {}, matched_by(self.model)
        if sets and not Groups.of(sets, frame).lie_within(units):
            raise SplinefitError("groups= splits some matched sets. Name groups of whole sets.")
        for strata in filter(is_strata, self.origin.start.formula.terms) if sets else ():
            nested[strata.label] = sets
        for term in self.model.design.random:
            if Groups.of(variables := term.group_variables, frame).lie_within(units):
                alone = tuple(v for v in variables if Groups.of([v], frame).lie_within(units))
                nested[term.source] = alone or variables[:1]
        return nested

    def _with_new_ids(self, terms: Iterable[FormulaTerm]) -> tuple[FormulaTerm, ...]:
        def renamed(term: FormulaTerm) -> FormulaTerm:
            names: dict[str, Expression] = {
                v.label: Name(_name_of(v)) for v in self._nested.get(term.label, ())
            }
            changed = (
                replace(f, expression=substituted(f.expression, names)) for f in term.factors
            )
            return FormulaTerm(tuple(changed))

        return tuple(map(renamed, terms))

    @cached_property
    def _specification(self) -> Specification:
        """A survey's resample has no strata, since one of them may be left with one cluster."""
        asked = timed_by_position(self.origin.rows.with_response(self.origin.start))
        cluster = asked.sampling.cluster and Name(_CLUSTER)
        has_weights = asked.weights is not None or asked.sampling.is_survey
        return replace(
            asked,
            formulas=tuple(replace(f, terms=self._with_new_ids(f.terms)) for f in asked.formulas),
            weights=Name(GIVEN_WEIGHTS) if has_weights else None,
            sampling=replace(asked.sampling, cluster=cluster, strata=None),
            correlation=asked.correlation and replace(asked.correlation, by=Name(_SERIES)),
        )


def _name_of(variable: Variable) -> str:
    return f"(resampled {variable.label})"
