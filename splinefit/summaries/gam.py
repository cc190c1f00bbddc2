"""What the summary of a GAM says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from splinefit.errors import counted
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.satterthwaite import coefficient_df, has_own_df
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.inference.summary_tables import SummaryTables, TermRow
from splinefit.summaries.classes import CUTS
from splinefit.summaries.correlation import correlation_facts
from splinefit.summaries.document import Document, Section
from splinefit.summaries.facts import Fact, data_facts
from splinefit.summaries.kinds import wording_of
from splinefit.summaries.knots import knot_sentences
from splinefit.summaries.numbers import decimals, df_text, p_text, significant
from splinefit.summaries.wording import scale_of
from splinefit.terms.phrases import joined

_MOST_ROWS = 60


def describe_gam(model: FittedModel, tables: SummaryTables) -> Document:
    sections = (
        *_across_classes(tables.across_classes),
        *_by_parameter(model, tables),
        *_cuts(tables),
        _random_effects(model, tables),
    )
    notes, name_of = model.notes, model.specification.term_label_of
    if is_exact(model):
        notes += ("The fit is exact, which leaves no residual to test the terms against.",)
    return Document(
        _title(model),
        tuple(_facts(model, tables.level)),
        tuple(section.renamed(name_of) for section in sections if section.rows),
        notes,
    )


def _by_parameter(model: FittedModel, tables: SummaryTables) -> Iterator[Section]:
    """The terms and coefficients of each, with every caption given once."""
    headings, said = wording_of(model).headings(), set[str]()
    if not headings:
        yield from (_terms(model, tables.terms), _coefficients(model, tables))
        return
    predictors, links = model.design.predictors, model.likelihood.links
    for predictor, name, link in zip(predictors, headings, links, strict=True):
        own, scale = tables.of_predictor(predictor), scale_of(link)
        for title, section in {
            f"Terms for {name}": _terms(model, own.terms),
            f"Coefficients for {name}" + f", {scale}" * bool(scale): _coefficients(model, own),
        }.items():
            captions = tuple(caption for caption in section.captions if caption not in said)
            said.update(captions)
            yield replace(section, title=title, captions=captions)


def _across_classes(term_rows: Sequence[TermRow]) -> Iterator[Section]:
    rows = [
        (
            row.term.bare_label,
            df_text(row.edf) if row.term.is_parametric else decimals(row.edf),
            p_text(row.test.p_value),
            p_text(row.nonlinearity.p_value),
        )
        for row in term_rows
    ]
    caption = "Each of these tests is of the term in all the classes together."
    yield _section("Terms", ("term", "edf", "p_value", "p_nonlinear"), rows, (caption,))


def _cuts(tables: SummaryTables) -> Iterator[Section]:
    if tables.cuts is None:
        return
    rows = []
    for label, *values in zip(tables.cuts.labels, *tables.cuts.columns.values(), strict=True):
        fixed = [significant(values[0]), "", "", ""]
        rows.append((label, *([_beside(v, values[1]) for v in values] if values[1] > 0 else fixed)))
    header = ("", "estimate", "std_error", *_interval_ends(tables.level))
    yield _section("Cuts", header, rows, (CUTS,))


def _title(model: FittedModel) -> str:
    is_additive = any(term.is_smooth or term.curves for term in model.design.terms)
    return wording_of(model).title(is_additive=is_additive, is_mixed=bool(model.design.random))


def _facts(model: FittedModel, level: float) -> Iterator[Fact]:
    wording, n_rows = wording_of(model), model.statistics.n_rows
    yield from data_facts(
        model.specification, model.response, n_rows, model.n_dropped, wording.family()
    )
    yield from wording.facts()
    yield "Method", f"{_method(model)}; {'converged' if model.converged else 'DID NOT CONVERGE'}"
    if model.is_robust:
        df = f", on {df_text(model.test_df)} df" if model.test_df else ""
        yield "Errors", model.covariance.description + df
    yield from correlation_facts(model, level)
    yield "Deviance", wording.deviance()
    if statistics := ", ".join(_statistics(model)):
        yield "Fit", statistics


def _method(model: FittedModel) -> str:
    found, selection = model.posterior, model.specification.selection
    fitting = wording_of(model).fitting()
    if model.is_backfitted:
        fitting += " with backfitting"
    if not model.is_penalized:
        return fitting
    if not found.is_estimated.any():
        return f"penalized {fitting}, smoothness as given"
    options = [f"gamma={selection.gamma:g}"] * (selection.gamma != 1)
    options += ["select=True"] * model.specification.smooths.select
    options += ["allowing for design effects"] * bool(model.statistics.design_effects)
    chosen = ", ".join([f"smoothness by {model.statistics.criterion[0]}", *options])
    return f"penalized {fitting}, {chosen}"


def _statistics(model: FittedModel) -> Iterator[str]:
    found, statistics = model.posterior, model.statistics
    if is_exact(model):
        return
    yield from wording_of(model).statistics()
    if model.has_likelihood:
        yield f"{'Takeuchi ' * model.is_robust}AIC {decimals(information_criterion(model), 1)}"
    is_working = model.correlation and not model.has_likelihood
    if found.is_estimated.any() and not (statistics.design_effects or is_working):
        name, value = model.statistics.criterion
        yield f"{name} {decimals(value, 1) if name.endswith('ML') else significant(value, 5)}"


def _terms(model: FittedModel, term_rows: Sequence[TermRow]) -> Section:
    statistic = "chi-sq" if model.test_df is None else "F"
    header = ("term", "basis", "size", "edf", "ref_df", statistic, "p_value", "p_nonlinear")
    rows = [
        (
            row.term.label,
            row.term.description,
            f"{row.term.size:,}",
            df_text(row.edf) if row.term.is_parametric else decimals(row.edf),
            df_text(row.test.ref_df) if row.test.ref_df else "",
            decimals(row.test.statistic),
            p_text(row.test.p_value),
            p_text(row.nonlinearity.p_value),
        )
        for row in term_rows
    ]
    return _section("Terms", header, rows, tuple(_term_captions(model, term_rows)), n_labels=2)


def _term_captions(model: FittedModel, term_rows: Sequence[TermRow]) -> Iterator[str]:
    if any(row.test.ref_df for row in term_rows):
        yield "p_value tests the hypothesis that the term has no effect, given the other terms."
    if any(row.nonlinearity.ref_df for row in term_rows):
        yield "p_nonlinear tests the hypothesis that the curve is a straight line."
    if any(row.test.ref_df and row.term.is_penalized.all() for row in term_rows):
        yield "A wholly penalized term has its own null distribution: judge it by p_value alone."
    if effects := model.statistics.design_effects:
        listed = joined(
            [f"{significant(value, 2)} for {label}" for label, value in effects.items()]
        )
        yield f"The design effects that chose the smoothness were {listed}."
    if model.is_robust and any(row.edf > 1e-9 and not row.test.ref_df for row in term_rows):
        yield "A term has no test if the sample cannot estimate the variance of all its parts."
    yield from (caption for row in term_rows for caption in row.term.captions)
    yield from knot_sentences(model, (row.term for row in term_rows))
    for row in term_rows:
        if abs(row.edf) < 1e-9 and not (row.test.ref_df or is_exact(model)):
            yield f"{row.term.label} is aliased with other terms, so it has no test."


def _coefficients(model: FittedModel, tables: SummaryTables) -> Section:
    columns, labels = tables.coefficients.columns, tables.coefficients.labels
    rows = []
    for j, label in enumerate(labels[:_MOST_ROWS]):
        estimate, error = columns["estimate"][j], columns["std_error"][j]
        if math.isnan(estimate) or tables.is_separated[j]:
            rows.append((label, "aliased" if math.isnan(estimate) else "separated", *[""] * 5))
        elif is_exact(model):
            rows.append((label, significant(estimate if abs(estimate) > error else 0), *[""] * 5))
        else:
            ends = (columns["conf_low"][j], columns["conf_high"][j])
            value, sd, low, high = (_beside(v, error) for v in (estimate, error, *ends))
            test = decimals(columns["statistic"][j]), p_text(columns["p_value"][j])
            rows.append((label, value, sd, *test, low, high))
    statistic = "z" if model.test_df is None else "t"
    header = ("", "estimate", "std_error", statistic, "p_value", *_interval_ends(tables.level))
    captions = []
    if any(row[4] for row in rows):
        captions.append("p_value tests the hypothesis that the coefficient is zero.")
    if fewer := _fewer_df(model, labels[:_MOST_ROWS]):
        captions.append(f"Satterthwaite's df are {joined(fewer)}.")
    if tables.is_separated.any():
        captions.append("A separated coefficient has no finite estimate.")
    if len(labels) > _MOST_ROWS:
        captions.append(f"{counted(len(labels) - _MOST_ROWS, 'more row')}: see .coefficients.")
    return _section(_on_link_scale("Coefficients", model), header, rows, tuple(captions))


def _fewer_df(model: FittedModel, labels: Sequence[str]) -> list[str]:
    """Of those coefficients whose t has not the residual df."""
    if not has_own_df(model):
        return []
    names = [name for term in model.design.parametric for name in term.column_names]
    pairs = zip(names, np.asarray(coefficient_df(model, np.arange(len(names)))), strict=True)
    shown = ((name, df) for name, df in pairs if name in labels and df != model.test_df)
    return [f"{decimals(df, 1)} for {name}" for name, df in shown]


def _random_effects(model: FittedModel, tables: SummaryTables) -> Section:
    table = tables.random_effects
    rows = [
        (label, *(significant(values[j]) for values in table.columns.values()))
        for j, label in enumerate(table.labels)
    ]
    captions: tuple[str, ...] = ()
    if np.isnan(table.columns["conf_low"]).any():
        captions = (
            "An interval needs an sd that REML or ML estimated, and that is not near zero.",
        )
    captions += tuple(filter(None, dict.fromkeys(t.spread_caption for t in model.design.random)))
    has_correlations = any(term.spread_labels[1] for term in model.design.random)
    header = ("", "estimate" if has_correlations else "sd", *_interval_ends(tables.level))
    return _section(_on_link_scale("Random effects", model), header, rows, captions)


def _on_link_scale(title: str, model: FittedModel) -> str:
    return ", ".join([title, *wording_of(model).scales()])


def _interval_ends(level: float) -> tuple[str, str]:
    return f"{50 * (1 - level):.6g}%", f"{50 * (1 + level):.6g}%"


def _beside(value: float, std_error: float) -> str:
    """To the place of the standard error's third digit, past which a digit means nothing."""
    places = 2 - math.floor(math.log10(std_error))
    if places <= 7 and abs(value) < 1e9:
        return decimals(value, max(places, 0))
    digits = places + 1 + math.floor(math.log10(abs(value) or std_error))
    return significant(value, min(max(digits, 1), 10))


def _section(
    title: str,
    header: tuple[str, ...],
    rows: Sequence[tuple[str, ...]],
    captions: tuple[str, ...],
    n_labels: int = 1,
) -> Section:
    """Without the columns that are blank in every row."""
    kept = [j for j in range(len(header)) if j < n_labels or any(row[j] for row in rows)]
    header, *rows = (tuple(row[j] for j in kept) for row in (header, *rows))
    return Section(title, header, tuple(rows), captions, n_labels)
