"""Which likelihood a family has, given the parameters that have formulas."""

from collections.abc import Callable, Sequence

from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.densities.counts import NegativeBinomialDensity
from splinefit.likelihoods.densities.density import DensityFamily
from splinefit.likelihoods.densities.dispersion import Dispersion
from splinefit.likelihoods.densities.spreads import BetaDensity, StudentTDensity
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.extended import ExtendedFamily, ExtendedLikelihood
from splinefit.likelihoods.families.beta import Beta
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.inverse_gaussian import InverseGaussian
from splinefit.likelihoods.families.negative_binomial import NegativeBinomial
from splinefit.likelihoods.families.smooth_quantile import Quantile, QuantileLoss
from splinefit.likelihoods.families.student_t import StudentT
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.likelihood import Likelihood
from splinefit.likelihoods.location_scale import GaussianLocationScale

SEVERAL_PREDICTORS: dict[type[Family], Callable[[ExponentialFamily], Likelihood]] = {
    Gaussian: GaussianLocationScale,
    Gamma: Dispersion,
    Tweedie: Dispersion,
    InverseGaussian: Dispersion,
    NegativeBinomial: NegativeBinomialDensity,
    Beta: BetaDensity.of,
    StudentT: StudentTDensity.of,
}


def likelihood_of(glm: ExponentialFamily, n_formulas: int = 1) -> Likelihood:
    if isinstance(glm.family, ClassFamily):
        return glm.family.likelihood(n_formulas)
    if isinstance(glm.family, DensityFamily):
        return _with_room_for(n_formulas, glm.family.likelihood(glm.link))
    if n_formulas == 1 and isinstance(glm.family, Quantile):
        return QuantileLoss(glm)
    if n_formulas == 1:
        is_extended = isinstance(glm.family, ExtendedFamily)
        return ExtendedLikelihood(glm) if is_extended else GeneralizedLinear(glm)
    if isinstance(glm.family, Quantile):
        raise SplinefitError(
            "A quantile takes one formula. Its terms are also used for the spread, which needs no "
            "formula of its own."
        )
    if type(glm.family) not in SEVERAL_PREDICTORS:
        raise SplinefitError(
            f"The {glm.family.name} family takes one formula, for its mean. Give one, or choose "
            f"a family that takes several: {listing(kind.name for kind in SEVERAL_PREDICTORS)}."
        )
    return _with_room_for(n_formulas, SEVERAL_PREDICTORS[type(glm.family)](glm))


def _with_room_for(n_formulas: int, likelihood: Likelihood) -> Likelihood:
    if n_formulas > len(likelihood.parameters):
        raise SplinefitError(
            f"There are {n_formulas} formulas, but the {likelihood.family.name} family has only "
            f"the parameters {listing(likelihood.parameters)}. Give at most one for each."
        )
    return likelihood


def later_parameters(likelihood: Likelihood) -> tuple[str, ...]:
    """Those after the first that have a formula, or could have one."""
    family = likelihood.family
    if len(likelihood.parameters) > 1 or type(family) not in SEVERAL_PREDICTORS:
        return likelihood.parameters[1:]
    if isinstance(family, NegativeBinomial) and family.free_shape is None:
        return ()
    return likelihood_of(ExponentialFamily(family, likelihood.link), 2).parameters[1:]


def position_of(parameter: object, parameters: Sequence[str]) -> int:
    """Of a parameter that the user names, among those that have a formula."""
    if not isinstance(parameter, str) or parameter not in parameters:
        raise SplinefitError(
            f"parameter={parameter!r} has no formula in this model. "
            f"{suggestion(parameter, parameters)}"
        )
    return parameters.index(parameter)
