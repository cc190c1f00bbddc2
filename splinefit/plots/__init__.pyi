from . import wording
from .centiles import CentileChart, plot_centiles
from .diagnostics import plot_diagnostics
from .drawing.canvas import one_at_a_time
from .drawing.histograms import histogram_of_rows
from .group_curves import MOST_DRAWN
from .means import mean_panel, predictors_of
from .recipe import Recipe, recipe_if_any, recipe_of
from .survival import plot_event_checks
from .tables import KINDS, Panel, plot_panels, table_panel
from .terms import (
    coefficient_panel,
    kept_rows,
    observed_rows,
    overlaid,
    term_panel,
    term_recipe,
    with_groups,
)
from .wording import outcome

__all__ = [
    "KINDS",
    "MOST_DRAWN",
    "CentileChart",
    "Panel",
    "Recipe",
    "coefficient_panel",
    "histogram_of_rows",
    "kept_rows",
    "mean_panel",
    "observed_rows",
    "one_at_a_time",
    "outcome",
    "overlaid",
    "plot_centiles",
    "plot_diagnostics",
    "plot_event_checks",
    "plot_panels",
    "predictors_of",
    "recipe_if_any",
    "recipe_of",
    "table_panel",
    "term_panel",
    "term_recipe",
    "with_groups",
    "wording",
]
