"""Families, and the likelihoods that they make with a link."""

from typing import Any

from splinefit.likelihoods import ExponentialFamily
from splinefit.likelihoods.binomial import Binomial, QuasiBinomial
from splinefit.likelihoods.gamma import Gamma
from splinefit.likelihoods.gaussian import Gaussian
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.negative_binomial import NegativeBinomial
from splinefit.likelihoods.poisson import Poisson, QuasiPoisson
from splinefit.likelihoods.registry import FAMILIES
from splinefit.likelihoods.tweedie import Tweedie
from splinefit.storage import entries as e
from splinefit.storage.faults import require
from splinefit.storage.own_code import describe_family
from splinefit.storage.schema import declare


def _describe(likelihood: ExponentialFamily) -> dict[str, Any]:
    family = likelihood.family
    is_own = type(family) not in FAMILIES.values()
    return {"family": describe_family(family) if is_own else family, "link": likelihood.link.name}


def _build(saved: Any) -> ExponentialFamily:
    require(saved.link in saved.family.links, "the link")
    return ExponentialFamily(saved.family, LINKS[saved.link])


_SHAPE = e.optional(e.NUMBER)

declare("gaussian family", Gaussian)
declare("binomial family", Binomial)
declare("poisson family", Poisson)
declare("gamma family", Gamma)
declare("quasipoisson family", QuasiPoisson)
declare("quasibinomial family", QuasiBinomial)
declare("negative_binomial family", NegativeBinomial, theta=_SHAPE, estimated=e.FLAG)
declare("tweedie family", Tweedie, power=_SHAPE, estimated=e.FLAG)
declare("own family", name=e.TEXT, free_shape=_SHAPE, values=e.floats("n"))
declare(
    "exponential likelihood",
    ExponentialFamily,
    family=e.some("family"),
    link=e.TEXT,
    describe=_describe,
    build=_build,
)
