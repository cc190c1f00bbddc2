"""Response distributions and link functions."""

from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Likelihood
from splinefit.likelihoods.negative_binomial import NegativeBinomial
from splinefit.likelihoods.quasi import Quasi
from splinefit.likelihoods.registry import FamilyOption, response_model
from splinefit.likelihoods.smooth_quantile import Quantile
from splinefit.likelihoods.tweedie import Tweedie

__all__ = [
    "ExponentialFamily",
    "Family",
    "FamilyOption",
    "Likelihood",
    "NegativeBinomial",
    "Quantile",
    "Quasi",
    "Tweedie",
    "response_model",
]
