from .counts import outcome_counts
from .examination import Examination, examine
from .influence import cooks_distances
from .rows import fitted_rows, quantile_residuals, with_zeros
from .serial.series import Named
from .survival.events import event_columns
from .survival.examination import ExaminedEvents
from .verdicts import Verdict
from .views import residual_views

__all__ = [
    "Examination",
    "ExaminedEvents",
    "Named",
    "Verdict",
    "cooks_distances",
    "event_columns",
    "examine",
    "fitted_rows",
    "outcome_counts",
    "quantile_residuals",
    "residual_views",
    "with_zeros",
]
