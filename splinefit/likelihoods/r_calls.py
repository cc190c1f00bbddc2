"""A family as an R script calls it, such as ``binomial(link = "probit")`` or ``ocat(R = 5)``."""

import re

from splinefit.errors import SplinefitError, listing
from splinefit.likelihoods import r_names
from splinefit.likelihoods.families.negative_binomial import NegativeBinomial
from splinefit.likelihoods.families.quasi import Quasi
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.family import Family

_ARGUMENTS = {
    "quasi": ("link", "variance"),
    "nb": ("theta", "link"),
    "negbin": ("theta", "link"),
    "tw": ("theta", "link"),
    "Tweedie": ("p", "link"),
    "betar": ("theta", "link"),
    "scat": ("theta", "link", "min.df"),
    "ocat": ("theta", "link", "R"),
    "multinom": ("K",),
    "gaulss": ("link", "b"),
}
"""In R's order. Any other family takes only a link."""

_ALWAYS = {"min.df": "2", "b": "0"}
"""R's floors on a parameter, at the values that they have here."""
_LEARNED = ("R", "K")
"""The number of classes is that of the response."""
_POWER_LINKS = {"power(0)": "log", "power(0.5)": "sqrt", "power(1)": "identity"}


def read_call(call: str) -> tuple[str | Family, str | None]:
    """The family or its name, and any link that the call gives."""
    name, arguments = _parts(call)
    link = arguments.pop("link", None)
    link = _POWER_LINKS.get(link, link) if link else None
    family: str | Family = name
    if name == "quasi":
        family = Quasi(link or "identity", arguments.pop("variance", "constant"))
    elif name in ("nb", "negbin") and "theta" in arguments:
        theta = _number(call, arguments.pop("theta"))  # for nb, a negative one is only a start
        family = NegativeBinomial(theta=abs(theta), estimated=theta < 0)
    elif shape := arguments.pop({"tw": "theta", "Tweedie": "p"}.get(name, ""), None):
        power = _number(call, shape)
        family = Tweedie(power=abs(power), estimated=power < 0)
    elif name == "ocat" and link == "identity":
        link = None
    for key, value in arguments.items():
        if key not in _LEARNED and _ALWAYS.get(key) != value:
            here = f"{key} is always {_ALWAYS[key]}" if key in _ALWAYS else "it is estimated"
            raise SplinefitError(f"family={call!r} cannot set {key}: here {here}. Leave it out.")
    return family, link


def _parts(call: str) -> tuple[str, dict[str, str]]:
    found = re.fullmatch(r"(?:\w+::)?([\w.]+)\((.*)\)", re.sub(r"""[\s"']""", "", call))
    if found is None:
        raise SplinefitError(f"family={call!r} is neither a name nor a call such as 'Gamma(log)'.")
    name, inside = found.groups()
    if name not in _ARGUMENTS:
        r_names.own_name(name)  # it refuses those that are not offered
    order = _ARGUMENTS.get(name, ("link",))
    pairs = [argument.rpartition("=") for argument in inside.split(",") if argument]
    named = {key: value for key, _, value in pairs if key}
    left = [key for key in order if key not in named]
    named.update(zip(left, (value for key, _, value in pairs if not key), strict=False))
    if len(named) != len(pairs) or not named.keys() <= set(order) or "list(" in inside:
        raise SplinefitError(
            f"family={call!r} takes only {listing(order)}, with one value each. Leave out the rest."
        )
    return name, {key: value for key, value in named.items() if value != "NULL"}


def _number(call: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SplinefitError(f"family={call!r} needs a number in place of {text!r}.") from None
