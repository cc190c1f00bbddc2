from . import centiles, classes, partial_effects, predictions, residuals, scores
from .centiles import quantiles
from .classes import class_probabilities, classes_of, most_probable, probability_columns
from .contrasts import Measure, as_ratios, default_reference, require_ratio
from .curves.derivatives import Derivative, require_curve
from .curves.group_curves import GroupCurvesView
from .curves.peaks import Peak, PeakSearch
from .draws import MOST_DRAWS, link_draws
from .effects.table import EffectChoices
from .estimability import only_estimable, undetermined_rows, warn_of_inestimable, within_sets
from .exclusion import excluding
from .exposures import Exposure, LagContrast, exposures_of, terms_of
from .extrapolation import warn_of_levels
from .partial_effects import partial_residuals
from .prediction_tables import prediction_columns, with_precisions
from .predictions import new_frame, warn_of_extrapolation
from .predictive import new_group_variables, require_distribution
from .ratings.bands import Bands, RatingFactor, connected
from .ratings.relativities import Relativities, rating_of, too_many_cells
from .reference_grid import Axis
from .scores import require_in_range, scored_rows
from .simulation import simulate
from .smoothers.linear import LinearMap, ModelMap, require_cells
from .smoothers.model import SmoothedModel
from .survival.hazards import has_times
from .survival.measures import MEASURES, SurvivalMeasure
from .survival.residuals import EVENT_RESIDUALS, require_events, schoenfeld_residuals
from .valid_means import MeanRange

__all__ = [
    "EVENT_RESIDUALS",
    "MEASURES",
    "MOST_DRAWS",
    "Axis",
    "Bands",
    "Derivative",
    "EffectChoices",
    "Exposure",
    "GroupCurvesView",
    "LagContrast",
    "LinearMap",
    "MeanRange",
    "Measure",
    "ModelMap",
    "Peak",
    "PeakSearch",
    "RatingFactor",
    "Relativities",
    "SmoothedModel",
    "SurvivalMeasure",
    "as_ratios",
    "centiles",
    "class_probabilities",
    "classes",
    "classes_of",
    "connected",
    "default_reference",
    "excluding",
    "exposures_of",
    "has_times",
    "link_draws",
    "most_probable",
    "new_frame",
    "new_group_variables",
    "only_estimable",
    "partial_effects",
    "partial_residuals",
    "prediction_columns",
    "predictions",
    "probability_columns",
    "quantiles",
    "rating_of",
    "require_cells",
    "require_curve",
    "require_distribution",
    "require_events",
    "require_in_range",
    "require_ratio",
    "residuals",
    "schoenfeld_residuals",
    "scored_rows",
    "scores",
    "simulate",
    "terms_of",
    "too_many_cells",
    "undetermined_rows",
    "warn_of_extrapolation",
    "warn_of_inestimable",
    "warn_of_levels",
    "with_precisions",
    "within_sets",
]
