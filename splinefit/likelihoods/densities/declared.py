"""The base class of a user's own distribution, and the checks of what they declared."""

import abc
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.likelihoods.links import LINKS

_MOST_PARAMETERS = 6
"""The cost of the fourth derivatives grows with the fourth power of their number."""


class Likelihood(abc.ABC):
    """A distribution of your own, in which each parameter can have a formula.

    Subclass this, give it `name`, `parameters` and `log_density`, and pass an instance as
    ``family=``. The derivatives and starting values are found for you, so the log density must be
    smooth in the parameters. A weight repeats its row. An instance must not change once it is made.

    Two more methods are optional. ``cdf(self, y, ...)`` gives quantiles, prediction intervals,
    quantile residuals and simulation. With ``mean(self, ...)``, a fit predicts that and not the
    first parameter. All three get vectors of one length, and the parameters by name.

    Attributes
    ----------
    name : str
        The name that summaries and errors show.
    parameters : dict
        The link of each, by its name. The formula with the response is for the first. The links are
        "identity", "log", "logit", "probit", "cloglog", "cauchit", "inverse", "1/mu^2" and "sqrt".

    Examples
    --------
    >>> from scipy import stats
    >>> class Gumbel(Likelihood):
    ...     name = "gumbel"
    ...     parameters = {"mu": "identity", "sigma": "log"}
    ...
    ...     def log_density(self, y, mu, sigma):
    ...         return stats.gumbel_r.logpdf(y, mu, sigma)
    """

    name: ClassVar[str]
    parameters: ClassVar[Mapping[str, str]]

    @abc.abstractmethod
    def log_density(self, y: Floats, *parameters: Floats) -> Floats:
        """The log density of each y, or for a count its log probability."""


def require_declared(declared: Likelihood) -> None:
    label, parameters = type(declared).__name__, getattr(declared, "parameters", None)
    if not isinstance(getattr(declared, "name", None), str):
        raise SplinefitError(f"The likelihood {label} has no name. Give its class name = '...'.")
    is_named = isinstance(parameters, Mapping) and all(isinstance(n, str) for n in parameters)
    if not (is_named and parameters):
        raise SplinefitError(
            f"The likelihood {label} needs a dict of each parameter's link, such as "
            "parameters = {'mu': 'identity', 'sigma': 'log'}."
        )
    if len(parameters) > _MOST_PARAMETERS:
        raise SplinefitError(
            f"The likelihood {label} has {len(parameters)} parameters, and the most is "
            f"{_MOST_PARAMETERS}. Fix some of them in its log density."
        )
    for name, link in parameters.items():
        if not name.isidentifier():
            raise SplinefitError(
                f"The likelihood {label} has the parameter {name!r}, which cannot start a formula. "
                "Name it with letters, digits and underscores."
            )
        if not isinstance(link, str) or link not in LINKS:
            raise SplinefitError(
                f"The likelihood {label} gives {name} the unknown link {link!r}. "
                f"{suggestion(link, LINKS)}"
            )
    for method, first in {"log_density": ["y"], "cdf": ["y"], "mean": []}.items():
        if defines(declared, method):
            try:
                inspect.signature(getattr(declared, method)).bind(*first, *parameters)
            except TypeError:
                raise SplinefitError(
                    f"{label}.{method} must take {listing([*first, *parameters])}, after self."
                ) from None


def defines(declared: Likelihood, method: str) -> bool:
    return callable(getattr(declared, method, None))


@np.errstate(all="ignore")
def call(declared: Likelihood, method: str, *arrays: Floats) -> Floats:
    """`arrays` are any response and then the parameters. The user's code gets them as vectors."""
    function: Callable[..., Any] = getattr(declared, method)
    shape, names = np.broadcast_shapes(*map(np.shape, arrays)), list(declared.parameters)
    vectors = [np.broadcast_to(own, shape).flatten() for own in arrays]
    first, values = vectors[: -len(names)], vectors[-len(names) :]
    if not vectors[0].size:
        return np.empty(shape)
    code = getattr(function, "__code__", None)
    if code and set(names) <= set(code.co_varnames[: code.co_argcount]):
        found = function(*first, **dict(zip(names, values, strict=True)))
    else:  # such as lambda, which Python does not let an argument be called
        found = function(*vectors)
    if np.shape(found) != vectors[0].shape:
        raise SplinefitError(
            f"{type(declared).__name__}.{method} must return a number for each row, but for "
            f"{vectors[0].size:,} rows it returned the shape {np.shape(found)}. Do not sum them."
        )
    return np.asarray(found, dtype=float).reshape(shape)
