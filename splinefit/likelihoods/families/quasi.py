"""R's quasi family: a link and a variance function, with no distribution."""

from dataclasses import dataclass

from splinefit.arrays import Booleans, Floats
from splinefit.errors import require_choice
from splinefit.likelihoods.families.binomial import QuasiBinomial
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.inverse_gaussian import InverseGaussian
from splinefit.likelihoods.families.poisson import QuasiPoisson
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import LINKS, Link

_VARIANCES: dict[str, Family] = {
    "constant": Gaussian(),
    "mu(1-mu)": QuasiBinomial(),
    "mu": QuasiPoisson(),
    "mu^2": Gamma(),
    "mu^3": InverseGaussian(),
}


@dataclass(frozen=True, init=False, repr=False)
class Quasi(Family):
    """A link and a variance function with no distribution, as R's ``quasi(link, variance)``.

    The scale is estimated. There is no likelihood, and so no AIC and no prediction interval.

    Parameters
    ----------
    link : str, default "identity"
        Any link. A ``link=`` that is given to `gam` takes its place.
    variance : {"constant", "mu(1-mu)", "mu", "mu^2", "mu^3"}
        The variance at unit scale. With the last two, the response must be above zero.

    Examples
    --------
    >>> import splinefit as sf
    >>> family = sf.Quasi(link="log", variance="mu^2")
    >>> sf.gam("wage ~ s(age)", sf.datasets.load("wage"), family=family).family.description
    'quasi (variance mu^2)'
    """

    _link: str
    _variance: str

    name = "quasi"
    _remedy = "Use a family that has one, such as 'gamma' or 'tweedie'."

    def __init__(self, link: str = "identity", variance: str = "constant") -> None:
        variance = variance.replace(" ", "") if isinstance(variance, str) else variance
        require_choice("link", link, LINKS)
        require_choice("variance", variance, _VARIANCES)
        object.__setattr__(self, "_link", link)
        object.__setattr__(self, "_variance", variance)

    def __repr__(self) -> str:
        return f"Quasi(link={self._link!r}, variance={self._variance!r})"

    @property
    def _like(self) -> Family:
        """The family that has this variance."""
        return _VARIANCES[self._variance]

    @property
    def links(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._link, *(link for link in LINKS if link != self._link)

    @property
    def canonical_link(self) -> str | None:  # type: ignore[override]
        return self._like.canonical_link

    @property
    def response_range(self) -> str:  # type: ignore[override]
        return self._like.response_range

    @property
    def description(self) -> str:
        return f"{self.name} (variance {self._variance})"

    def variance(self, mu: Floats) -> Floats:
        return self._like.variance(mu)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return self._like.variance_derivatives(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return self._like.unit_deviance(y, mu)

    def in_range(self, y: Floats) -> Booleans:
        return self._like.in_range(y)

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return self._like.starting_mean(y, weights)

    def _row_terms(self, y: Floats, eta: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        return self._like._row_terms(y, eta, link)
