"""Families, and the likelihoods that they make with a link."""

from typing import Any

from splinefit.likelihoods import ExponentialFamily, Likelihood
from splinefit.likelihoods.classes import CLASS_FAMILIES
from splinefit.likelihoods.families.beta import Beta
from splinefit.likelihoods.families.binomial import Binomial, QuasiBinomial
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.inverse_gaussian import InverseGaussian
from splinefit.likelihoods.families.negative_binomial import NegativeBinomial
from splinefit.likelihoods.families.poisson import Poisson, QuasiPoisson
from splinefit.likelihoods.families.quasi import Quasi
from splinefit.likelihoods.families.smooth_quantile import Quantile, Tuning
from splinefit.likelihoods.families.student_t import LEAST_NU, StudentT
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.parameters import likelihood_of
from splinefit.likelihoods.registry import DENSITY_FAMILIES, FAMILIES
from splinefit.likelihoods.survival.families import ConditionalLikelihood, PartialLikelihood
from splinefit.storage import entries as e
from splinefit.storage.faults import require
from splinefit.storage.own_code import describe_family
from splinefit.storage.records import Record
from splinefit.storage.schema import declare


def describe_likelihood(likelihood: Likelihood) -> Record:
    """As `gam` is asked for one, so that a new likelihood needs nothing here."""
    family = likelihood.family
    if isinstance(likelihood, PartialLikelihood):
        return Record("partial likelihood", ties=likelihood.cox.ties)
    if isinstance(likelihood, ConditionalLikelihood):
        return Record("conditional likelihood")
    is_ours = (
        type(family) is Quantile
        or type(family) in (FAMILIES | CLASS_FAMILIES | DENSITY_FAMILIES).values()
    )
    return Record(
        "family likelihood",
        family=family if is_ours else describe_family(family),
        link=likelihood.link.name,
        n_predictors=len(likelihood.parameters),
    )


def _build(saved: Any) -> Likelihood:
    require(saved.link in saved.family.links, "the link")
    likelihood = likelihood_of(
        ExponentialFamily(saved.family, LINKS[saved.link]), saved.n_predictors
    )
    require(len(likelihood.parameters) == saved.n_predictors, "the linear predictors")
    return likelihood


_SHAPE = e.optional(e.NUMBER)

declare("gaussian family", Gaussian)
declare("binomial family", Binomial)
declare("poisson family", Poisson)
declare("gamma family", Gamma)
declare("quasipoisson family", QuasiPoisson)
declare("quasibinomial family", QuasiBinomial)
declare("negative_binomial family", NegativeBinomial, theta=_SHAPE, estimated=e.FLAG)
declare("tweedie family", Tweedie, power=_SHAPE, estimated=e.FLAG)
declare("inverse_gaussian family", InverseGaussian)
declare("beta family", Beta, phi=_SHAPE, check=lambda beta: require(beta._phi > 0, "phi"))
declare(
    "student_t family",
    StudentT,
    nu=_SHAPE,
    sigma=_SHAPE,
    check=lambda t: require(t._nu > LEAST_NU and t._sigma > 0, "nu or sigma"),
)
declare(
    "quasi family",
    Quasi,
    link=e.TEXT.held_as("_link"),
    variance=e.TEXT.held_as("_variance"),
    build=lambda saved: Quasi(saved.link, saved.variance),
)
declare(
    "quantile tuning",
    Tuning,
    level=e.NUMBER,
    bandwidth=e.NUMBER,
    density=e.NUMBER,
    rate=e.NUMBER,
    mean_spread=e.NUMBER,
    log_spread=e.finite("n"),
    check=lambda own: require(min(own.bandwidth, own.density, own.rate) > 0, "the loss"),
)
declare(
    "quantile family",
    Quantile,
    p=e.NUMBER,
    tuning=e.optional(e.one("quantile tuning")).held_as("_tuning"),
    build=lambda saved: Quantile(saved.p)._tuned(saved.tuning),
)
for _name, _kind in DENSITY_FAMILIES.items():
    declare(f"{_name} family", _kind)
declare("own family", name=e.TEXT, free_shape=_SHAPE, values=e.floats("n"))
declare(
    "own density family",
    name=e.TEXT,
    parameters=e.TEXT,
    is_discrete=e.FLAG,
    is_positive=e.FLAG,
    values=e.floats("n"),
)
declare(
    "family likelihood",
    family=e.some("family"),
    link=e.TEXT,
    n_predictors=e.optional(e.WHOLE, 1),
    build=_build,
)
