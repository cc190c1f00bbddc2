"""The panels of a model's terms, from the tables of their partial effects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.frames import read_column, to_pandas
from splinefit.data.source import InMemory
from splinefit.designs.response import weights_of
from splinefit.fitting.model import FittedModel
from splinefit.plots import wording
from splinefit.plots.drawing.scales import is_continuous
from splinefit.plots.group_curves import GroupLines
from splinefit.plots.maps import as_map
from splinefit.plots.observed import Observed
from splinefit.plots.recipe import Recipe
from splinefit.plots.tables import Panel
from splinefit.prediction.curves.jumps import jumps_between
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.parts import Indicators
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable


def variables_in(table: pd.DataFrame) -> list[str]:
    """The columns that come before the results."""
    return list(table.columns[: list(table.columns).index("estimate")])


def axes_and_groups(table: pd.DataFrame, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Up to two numbers are the axes, or else the first factor is. The others make groups."""
    axes = [name for name in names if is_continuous(table[name])][:2] or list(names[:1])
    return axes, [name for name in names if name not in axes]


def _names_its_level(term: Term, table: pd.DataFrame) -> bool:
    """In its last variable. ``s(x, by=cut(x, 2))`` does not, since that column is its axis."""
    return isinstance(term.by, Indicators) and not is_continuous(table[variables_in(table)[-1]])


def term_recipe(model: FittedModel, term: Term, table: pd.DataFrame, band: str) -> Recipe:
    """For the table of a term's partial effect. `band` is such as "95% pointwise"."""
    model = model.about_term(term)
    recipe, names = _unlabelled_recipe(model, term, table, band), variables_in(table)
    return replace(recipe, labels=replace(recipe, x=names).for_model(model).labels)


def _unlabelled_recipe(model: FittedModel, term: Term, table: pd.DataFrame, band: str) -> Recipe:
    names = variables_in(table)
    recipe = Recipe(
        "effect",
        names[:1],
        wording.effect_label(model, term, names),
        title=wording.term_title(model, term),
        band=band,
        reference=0.0,
    )
    if isinstance(term, SummedTerm):
        against = ", ".join(
            f"{model.label_of(name)} = {at:.4g}" for name, at in term.reference.items()
        )
        y_label = recipe.y_label + (f" against {against}" if against else "")
        return replace(recipe, x=names[:2], by=names[2:], y_label=y_label)
    if not term.is_along_variables and (points := term.own_points()):
        if term.variables[0].label in names and len(names) > 2:
            return replace(recipe, x=[])  # a row is a whole curve, and not a position on it
        y_label = f"Coefficient for {wording.link_scale(model)}"
        return replace(recipe, x_label=points.axis_label, y_label=y_label)
    if term.is_random and not any(is_continuous(table[name]) for name in names):
        return replace(recipe, kind="ranked", x=names)
    x, by = axes_and_groups(table, names[:-1] if _names_its_level(term, table) else names)
    if [variable.role for variable in term.own_variables] == ["area"] and not by:
        return replace(recipe, kind="areas")
    jumps = jumps_between([term], x[0], read_column(table[x[0]], x[0]))
    return as_map(replace(recipe, x=x, by=by, jumps=jumps), [term], table)


def term_panel(
    model: FittedModel, term: Term, table: pd.DataFrame, band: str, dots: Floats | None, rug: bool
) -> Panel:
    """`dots` has a height for each kept training row."""
    recipe = term_recipe(model, term, table, band)
    if recipe.kind in ("ranked", "areas") or not term.is_along_variables:
        return Panel(table, recipe)
    names = variables_in(table)
    for name in recipe.x:
        if name in model.marginals and model.marginals[name].n_distinct == 2:
            values = table[name]  # such as 0 and 1, with nothing between them
            table = (
                table[values.isin([values.min(), values.max()])] if is_continuous(values) else table
            )
    observed = observed_rows(model, term.variables, table[names], recipe, dots, rug)
    observed = observed and replace(observed, are_residuals=True)
    if not _names_its_level(term, table):
        return Panel(table, recipe, observed)
    own = observed and observed.in_group(table, np.ones(len(table), dtype=bool), names[-1:])
    if own is not None and names[-1] not in own.predictors:
        own = None  # the percentiles of all the levels together would mislead
    return Panel(table, recipe, own, scale=term.prefix + term.source)


def coefficient_panel(
    model: FittedModel, term: Term, name: str, table: pd.DataFrame, band: str
) -> Panel:
    """Of one named effect of each of a random term's groups."""
    recipe = term_recipe(model, term, table, band)
    return Panel(table, replace(recipe, y_label=wording.coefficient_label(model, term, name)))


def with_groups(model: FittedModel, panel: Panel, term: Term, table: pd.DataFrame) -> Panel:
    """`table` has the curves of some of the term's groups, to go about that of the `panel`."""
    (x,), by = panel.recipe.x, variables_in(table)[-len(term.group_variables) :]
    lines = GroupLines(table, by, term.n_groups, ", ".join(map(model.label_of, by)))
    seen = observed_rows(
        model, term.variables, table[variables_in(table)], panel.recipe, None, False
    )
    if seen is None or not set(by) <= set(seen.predictors):
        return replace(panel, groups=lines)
    if _names_its_level(term, table) and (level := variables_in(table)[1]) not in by:
        seen = seen.in_group(table, np.ones(len(table), dtype=bool), [level])
    n_groups = len(seen.predictors[by].drop_duplicates())
    return replace(panel, groups=replace(lines.within(seen.predictors, x), n_groups=n_groups))


def overlaid(model: FittedModel, title: str, levels: Mapping[Term, Panel]) -> Panel:
    """The panels of the levels of one ``by=`` term, as one."""
    parts = list(levels.values())
    table, first = pd.concat([part.table for part in parts], ignore_index=True), parts[0]
    level = variables_in(table)[-1]
    names = {
        part.table[level].iloc[0]: wording.size_text(model.edf_of(term))
        for term, part in levels.items()
    }
    names = {name: f"{name} ({size})" for name, size in names.items()}
    table[level] = table[level].cat.rename_categories(names)
    recipe = replace(
        first.recipe, by=[*first.recipe.by, level], title=model.specification.term_label_of(title)
    )
    seen = [part.observed for part in parts if part.observed is not None]
    if not seen:
        return Panel(table, recipe)
    predictors = pd.concat([part.predictors for part in seen], ignore_index=True)
    predictors[level] = predictors[level].cat.rename_categories(names)
    dots = [part.y for part in seen if part.y is not None]
    y = np.concatenate(dots) if dots else None
    return Panel(table, recipe, replace(seen[0], predictors=predictors, y=y))


def kept_rows(model: FittedModel) -> tuple[Table, Table] | None:
    """The user's columns and the frame of the rows that were fitted, if they are in memory."""
    if model.training is None:
        return None
    rows, frames = model.training.rows, model.training.frames
    if not (isinstance(rows, InMemory) and isinstance(frames, InMemory)):
        return None
    return rows.whole.only_kept(rows.whole.table), frames.whole


def observed_rows(
    model: FittedModel,
    variables: Sequence[Variable],
    shown: pd.DataFrame,
    recipe: Recipe,
    dots: Floats | None,
    rug: bool,
) -> Observed | None:
    """The training values of the `shown` columns. Without the rows, a marginal of the first."""
    if (rows := kept_rows(model)) is None:
        marginal = model.marginals.get(recipe.x[0])
        if len(recipe.x) > 1:
            return Observed(shown.iloc[:0], rug=False)
        if marginal is None or not is_continuous(shown[recipe.x[0]]):
            return None
        predictors = pd.DataFrame({recipe.x[0]: to_pandas(marginal.values)})
        return Observed(predictors, rug=rug, marginal=marginal)
    columns = {name: to_pandas(_seen(shown[name], variables, *rows)) for name in shown}
    observed = Observed(pd.DataFrame(columns), dots, rug=rug)
    return observed.take(weights_of(rows[1]) > 0)


def _seen(
    shown: "pd.Series[float]", variables: Sequence[Variable], table: Table, frame: Table
) -> Column:
    """A grid shows one of the user's columns, or else a variable that is made from them."""
    known = {name for variable in variables for name in (variable.label, *variable.columns)}
    name = str(shown.name)
    while name not in known:
        name = name.removesuffix("_")  # which a column gains if it is named like a result
    for variable in (v for v in variables if name in (v.label, *v.columns)):
        column = frame[variable.key]
        if isinstance(column, Labels) and isinstance(shown.dtype, pd.CategoricalDtype):
            if column.levels == tuple(shown.cat.categories):
                return column
        elif name not in table.columns:
            return column
    return table[name]
