from .calibration_curves import Curve, Regression, fit_curve, regression_of_risk, regressions
from .common_rows import training_tables, with_formulas
from .dropping import COLUMNS, drop_each
from .optimism import PURPOSE, counted_frame, counted_rows, optimism_table
from .resampling import Bootstrap, Groups, crossed, dependent_groups, id_variables
from .stepwise import Origin, Search, SelectedModel, select_terms

__all__ = [
    "COLUMNS",
    "PURPOSE",
    "Bootstrap",
    "Curve",
    "Groups",
    "Origin",
    "Regression",
    "Search",
    "SelectedModel",
    "counted_frame",
    "counted_rows",
    "crossed",
    "dependent_groups",
    "drop_each",
    "fit_curve",
    "id_variables",
    "optimism_table",
    "regression_of_risk",
    "regressions",
    "select_terms",
    "training_tables",
    "with_formulas",
]
