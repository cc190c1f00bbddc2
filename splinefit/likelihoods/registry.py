"""Families and links by name."""

from splinefit.errors import SplinefitError, listing, require_choice, suggestion
from splinefit.likelihoods import r_names
from splinefit.likelihoods.classes import CLASS_FAMILIES, ClassFamily
from splinefit.likelihoods.consistency import require_consistent
from splinefit.likelihoods.densities import declared
from splinefit.likelihoods.densities.box_cox import BoxCoxNormal, BoxCoxT
from splinefit.likelihoods.densities.counts import ZeroInflatedNegativeBinomial, ZeroInflatedPoisson
from splinefit.likelihoods.densities.density import DensityFamily
from splinefit.likelihoods.densities.own import OwnFamily
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.extended import ExtendedFamily
from splinefit.likelihoods.families.beta import Beta
from splinefit.likelihoods.families.binomial import Binomial, QuasiBinomial
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.inverse_gaussian import InverseGaussian
from splinefit.likelihoods.families.negative_binomial import NegativeBinomial
from splinefit.likelihoods.families.poisson import Poisson, QuasiPoisson
from splinefit.likelihoods.families.quasi import Quasi
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.likelihoods.families.student_t import StudentT
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.r_calls import read_call
from splinefit.likelihoods.survival.families import Cox

FamilyOption = str | Family | declared.Likelihood
"""What ``family=`` takes."""

DENSITY_FAMILIES: dict[str, type[Family]] = {
    "zero_inflated_poisson": ZeroInflatedPoisson,
    "zero_inflated_negative_binomial": ZeroInflatedNegativeBinomial,
    "box_cox_normal": BoxCoxNormal,
    "box_cox_t": BoxCoxT,
}

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "binomial": Binomial,
    "poisson": Poisson,
    "gamma": Gamma,
    "quasipoisson": QuasiPoisson,
    "quasibinomial": QuasiBinomial,
    "negative_binomial": NegativeBinomial,
    "tweedie": Tweedie,
    "inverse_gaussian": InverseGaussian,
    "beta": Beta,
    "student_t": StudentT,
    "quasi": Quasi,
}


def response_model(family: FamilyOption, link: str | None) -> ExponentialFamily:
    """The model for a user's ``family=`` and ``link=``. No link means the family's default."""
    if isinstance(family, str) and "(" in family:
        family, called = read_call(family)
        if called and link not in (None, called):
            raise SplinefitError(f"family= has the {called} link, not {link!r}. Give only one.")
        link = called if link is None else link
    if link is None and isinstance(family, str):
        link = r_names.IMPLIED_LINKS.get(family)
    family = _named_family(family) if isinstance(family, str) else _checked_family(family)
    if link is None:
        link = family.links[0]
    elif isinstance(link, str) and link in LINKS and link not in family.links:
        raise SplinefitError(
            f"The {family.name} family does not take link={link!r}. "
            f"Choose from {listing(family.links)}."
        )
    require_choice("link", link, family.links)
    if isinstance(family, ClassFamily):
        family = type(family)()  # the classes are learned anew
    elif type(family) not in FAMILIES.values() and not isinstance(
        family, ExtendedFamily | DensityFamily | Quantile
    ):
        require_consistent(family, LINKS[link])
    return ExponentialFamily(family, LINKS[link])


def _named_family(name: str) -> Family:
    name = r_names.own_name(name)
    known = FAMILIES | CLASS_FAMILIES | DENSITY_FAMILIES | {"cox": Cox}
    require_choice("family", name, known)
    return known[name]()


def _checked_family(family: object) -> Family:
    if isinstance(family, type) and issubclass(family, Family | declared.Likelihood):
        raise SplinefitError(f"family= was given a class. Pass an instance: {family.__name__}().")
    if isinstance(family, declared.Likelihood):
        declared.require_declared(family)
        return OwnFamily(family)
    if not isinstance(family, Family):
        raise SplinefitError(
            f"family= must be a splinefit.Family, a Likelihood or one of {listing(FAMILIES)}, "
            f"not an object of type {type(family).__name__}."
        )
    label = type(family).__name__
    if not isinstance(getattr(family, "name", None), str):
        raise SplinefitError(f"The family {label} has no name. Give its class name = '...'.")
    links = getattr(family, "links", None)
    if not isinstance(links, tuple | list) or not links:
        raise SplinefitError(
            f"The family {label} needs a tuple of link names, such as links = ('log',)."
        )
    for link in links:
        if not isinstance(link, str) or link not in LINKS:
            raise SplinefitError(
                f"The family {label} lists the unknown link {link!r}. {suggestion(link, LINKS)}"
            )
    return family
