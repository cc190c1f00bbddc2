"""Response distributions and link functions."""

from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.families.negative_binomial import NegativeBinomial
from splinefit.likelihoods.families.quasi import Quasi
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Likelihood
from splinefit.likelihoods.registry import FamilyOption, response_model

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
