"""Response distributions and link functions."""

from splinefit.families.base import Family
from splinefit.families.model import ResponseModel
from splinefit.families.negative_binomial import NegativeBinomial
from splinefit.families.registry import response_model
from splinefit.families.tweedie import Tweedie

__all__ = ["Family", "NegativeBinomial", "ResponseModel", "Tweedie", "response_model"]
