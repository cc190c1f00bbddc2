from .classes import by_class, for_each_class, for_each_log_odds
from .crossings import Target, crossing_table
from .curves import comparison_table, curve_table, quantity, reference_of
from .effects import checked_names, choices_of, effects_table, subgroups_table, variable_in_table
from .figures import about_reference, as_forest, marking_ranges, with_prediction_limits
from .populations import Averaging
from .question import Question, ask, read, read_one
from .reported import Options, curve_options, curved_variables, shared_out, tabled_variables
from .survival import survival_table
from .survival_subjects import Subjects, given_rows, named_points

__all__ = [
    "Averaging",
    "Options",
    "Question",
    "Subjects",
    "Target",
    "about_reference",
    "as_forest",
    "ask",
    "by_class",
    "checked_names",
    "choices_of",
    "comparison_table",
    "crossing_table",
    "curve_options",
    "curve_table",
    "curved_variables",
    "effects_table",
    "for_each_class",
    "for_each_log_odds",
    "given_rows",
    "marking_ranges",
    "named_points",
    "quantity",
    "read",
    "read_one",
    "reference_of",
    "shared_out",
    "subgroups_table",
    "survival_table",
    "tabled_variables",
    "variable_in_table",
    "with_prediction_limits",
]
