"""Every class that a file can hold, by the name that it has there.

These names and each class's fields are the format, so a change to either needs a migration. A class
may be moved or renamed freely. Nothing outside this table is ever made from a file.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

from splinefit import linalg
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.polynomial import PolynomialBasis
from splinefit.bases.thin_plate_surface import ThinPlateSurface
from splinefit.data import columns
from splinefit.data.checks import Kind
from splinefit.data.source import InMemory
from splinefit.designs.design import Design
from splinefit.designs.learn import Training
from splinefit.designs.marginals import Marginal
from splinefit.designs.response import Response
from splinefit.designs.training import Evaluated
from splinefit.errors import Finding
from splinefit.fitting.backfitting.local_scoring import Iteration
from splinefit.fitting.estimation import Estimate
from splinefit.fitting.model import FittedModel, Specification
from splinefit.fitting.solver import Selection
from splinefit.fitting.statistics import FitStatistics
from splinefit.formula import syntax
from splinefit.likelihoods import ExponentialFamily
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.registry import FAMILIES
from splinefit.prediction.smoothers import smooths
from splinefit.prediction.smoothers.model import FittedRows, Observations, RowResults, SmoothedModel
from splinefit.selection.stepwise import Move, SelectedModel
from splinefit.smoothers.loess import LoessCurve, SpanPath
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, Points
from splinefit.smoothers.loess.vertices import Vertices
from splinefit.smoothers.spline import CriterionPath, Curve, Posterior
from splinefit.smoothers.spline.knots import Knots
from splinefit.smoothers.wavelet import WaveletFit, WaveletLevel
from splinefit.storage import indexes
from splinefit.storage.own_code import OwnFamily, OwnFunction, Trial
from splinefit.terms import local_curves as remainders
from splinefit.terms import parts
from splinefit.terms.local import LocalTrend
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import Block, Penalty
from splinefit.terms.variables import Variable

Model: TypeAlias = FittedModel | SmoothedModel[Any]


@dataclass(frozen=True)
class Contents:
    """The last record of every file."""

    model: Model
    index: indexes.SavedIndex | None
    trials: tuple[Trial, ...]


RECORDS: dict[str, type] = {
    "contents": Contents,
    # What was asked for.
    "specification": Specification,
    "formula": syntax.Formula,
    "term": syntax.Term,
    "factor": syntax.Factor,
    "constant": syntax.Constant,
    "name": syntax.Name,
    "call": syntax.Call,
    "context call": syntax.ContextCall,
    "own function": OwnFunction,
    "own family": OwnFamily,
    "trial": Trial,
    "response model": ExponentialFamily,
    **{f"{name} family": family for name, family in FAMILIES.items()},
    **{f"{name} link": type(link) for name, link in LINKS.items()},
    "smoothness selection": Selection,
    "smooth settings": SmoothSettings,
    # The design.
    "design": Design,
    "response": Response,
    "variable": Variable,
    "column kind": Kind,
    "block": Block,
    "penalty": Penalty,
    "linear part": parts.Linear,
    "indicators part": parts.Indicators,
    "contrasts part": parts.Contrasts,
    "curve part": parts.Curve,
    "spline part": parts.Spline,
    "signal part": parts.Signal,
    "local trend part": LocalTrend,
    "piecewise basis": PiecewiseBasis,
    "polynomial basis": PolynomialBasis,
    "thin plate surface": ThinPlateSurface,
    # An additive model.
    "gam": FittedModel,
    "stepwise gam": SelectedModel,
    "finding": Finding,
    "move": Move,
    "estimate": Estimate,
    "goodness": FitStatistics,
    "arrow matrix": linalg.Arrow,
    "inverse matrix": linalg.Inverse,
    "iteration": Iteration,
    "remainder": remainders.NonparametricPart,
    "wobble": remainders.NoiseBasis,
    "rise": remainders.DevianceTest,
    # The stand-alone smoothers.
    "smoother": SmoothedModel,
    "spline smooth": smooths.SplineSmooth,
    "spline curve": Curve,
    "spline posterior": Posterior,
    "spline knots": Knots,
    "spline path": CriterionPath,
    "loess smooth": smooths.LoessSmooth,
    "loess curve": LoessCurve,
    "loess neighbourhoods": Neighbourhoods,
    "loess points": Points,
    "loess vertices": Vertices,
    "loess path": SpanPath,
    "wavelet smooth": smooths.WaveletSmooth,
    "wavelet fit": WaveletFit,
    "wavelet level": WaveletLevel,
    # The data.
    "profile": Marginal,
    "numbers": columns.Numbers,
    "logicals": columns.Logicals,
    "dates": columns.Dates,
    "labels": columns.Labels,
    "table": columns.Table,
    "training": Training,
    "in memory": InMemory,
    "evaluated rows": Evaluated,
    "smoother rows": FittedRows,
    "observations": Observations,
    "row results": RowResults,
    "range index": indexes.RangeLabels,
    "number index": indexes.NumberLabels,
    "object index": indexes.ObjectLabels,
    "time index": indexes.TimeLabels,
    "period index": indexes.PeriodLabels,
    "interval index": indexes.IntervalLabels,
    "category index": indexes.CategoryLabels,
    "nested index": indexes.NestedLabels,
}

NAMES = {kind: name for name, kind in RECORDS.items()}
