"""What a result table carries in its ``attrs``, so that `splinefit.plot` can draw it."""

from dataclasses import asdict, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans
from splinefit.errors import SplinefitError
from splinefit.plots.wording import AnyModel
from splinefit.records import value_record

_KEY = "splinefit"


@value_record
class Recipe:
    """Plain values only, since pandas copies ``attrs`` and writes them to Parquet as JSON.

    An "effect" has estimates with intervals along `x`, which names up to two columns. A "path" has
    the criterion `y` along one column, or along the index if `x` is empty, with error bars if there
    is a ``std_error``. A "probability" is an effect with a decision boundary over two columns. The
    rows of a "ranked" table are levels, named by all of `x`, which are drawn in order of estimate.
    So are "areas", whose names matter more than their distribution. A "forest" is a table of
    effects, whose estimates run across the panel. Without "contrast" in `x`, its variables are
    subgroups for the one in its title.
    """

    kind: Literal["effect", "probability", "ranked", "areas", "forest", "rating", "path"]
    x: list[str]
    y_label: str
    y: str = "estimate"
    by: list[str] = field(default_factory=list)
    """Columns whose values each have their own curve."""
    title: str = ""
    band: str = ""
    """Such as "95% pointwise"."""
    reference: float | None = None
    """The height of no effect."""
    log_x: bool = False
    log_y: bool = False
    marks: dict[str, str] = field(default_factory=dict)
    """A legend entry for each boolean column, whose true rows are marked."""
    x_label: str = ""
    """By default, the name of the column."""
    jumps: list[float] = field(default_factory=list)
    """Places along the first of `x` across which a curve is not joined."""
    aspect: float | None = None
    """Of a map: the length of a unit of the second of `x`, in units of the first."""
    faint: str = ""
    """The boolean column whose true rows are extrapolated."""
    variables: dict[str, str] = field(default_factory=dict)
    """The name in the table of each column of the data, which yields to those of the results."""
    left_out: list[str] = field(default_factory=list)
    """The labels of the random effects that are zero in these rows."""
    labels: dict[str, str] = field(default_factory=dict)
    """What axes and legends call the table's columns. `for_model` sets it."""
    compared_with: float | None = None
    """The place along the first of `x` that a curve of contrasts is measured from."""
    histogram: list[list[float]] = field(default_factory=list)
    """Of the training rows along the first of `x`: the bins' edges, and their shares."""
    remarks: list[str] = field(default_factory=list)
    """Lines to print in the panel, such as p-values."""
    is_stepped: bool = False
    """Whether a curve keeps each height until the next point, as survival does."""
    marks_ranges: bool = False
    """Whether to mark where the band excludes the `reference`."""
    diagonal: bool = False
    """Whether to draw the line on which the estimate equals the first of `x`."""

    panels: list[str] = field(default_factory=list)
    """Those of `by` whose values each have their own panel."""
    fills_panel: bool = False
    """Whether its curves leave no room for a legend, as those of classes do."""

    def for_model(self, model: AnyModel) -> "Recipe":
        """With the model's ``labels=`` for the columns in `x` and `by`."""
        names = {column: name for name, column in self.variables.items()}
        labels = {}
        for column in (*self.x, *self.by):
            name = names.get(column, column)
            if (label := model.specification.label_of(name)) != name:
                labels[column] = label
        return replace(self, labels=labels)

    def label_of(self, *columns: str) -> str:
        return ", ".join(filter(None, (self.labels.get(name, name) for name in columns)))

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        table.attrs[_KEY] = asdict(self)
        return table


def recipe_if_any(table: object) -> Recipe | None:
    has_one = isinstance(table, pd.DataFrame) and _KEY in table.attrs
    return recipe_of(table) if has_one else None


def extrapolated_rows(table: pd.DataFrame, recipe: Recipe) -> Booleans:
    if not recipe.faint or recipe.faint not in table:
        return np.zeros(len(table), dtype=bool)
    return table[recipe.faint].to_numpy(dtype=bool, na_value=False)


def recipe_of(table: object) -> Recipe:
    if not isinstance(table, pd.DataFrame) or _KEY not in table.attrs:
        raise SplinefitError(
            "plot draws a curve, a contrast or a path as splinefit returned it, such as "
            "fit.curve(...), or some of its rows. Give several as a dict by name. For a fit's "
            "terms use fit.plot()."
        )
    return Recipe(**table.attrs[_KEY])
