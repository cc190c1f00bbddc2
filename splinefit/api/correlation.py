"""`AR1`: errors that are correlated in time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from splinefit.api.arguments import public
from splinefit.api.inputs import weights_expression
from splinefit.bases.options import is_number
from splinefit.designs.series import Autoregression
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.fitting.serial.correlation import SerialCorrelation
from splinefit.formula import columns_used, label_of
from splinefit.formula.syntax import Expression, Name
from splinefit.inference.intervals import require_level


@dataclass(frozen=True, kw_only=True)
class AR1:
    """Errors whose correlation is rho to the power of the number of steps between them.

    Give it to `gam` as ``correlation=``. The fit's own `correlation` has the estimate of rho.

    Parameters
    ----------
    time : str, optional
        A column of numbers or dates, or an expression of columns. The rows may then be in any
        order, and have gaps. Without it, each row is one step after the one before it in its
        series, and a dropped row still counts.
    by : str, optional
        A column or an expression that tells the series apart. Different series are independent.
    rho : float, optional
        The correlation at one step, between -1 and 1. By default it is estimated. A step is 1 if
        the times are whole numbers. Otherwise it is the commonest gap, in calendar months or years
        if the dates are such.

    Examples
    --------
    >>> import splinefit as sf
    >>> bikes = sf.datasets.load("bikeshare")
    >>> fit = sf.gam("sqrt(bikers) ~ s(temp)", bikes, correlation=sf.AR1(by="day"))
    >>> round(fit.correlation.rho, 1)
    0.8
    """

    time: str | None = None
    by: str | None = None
    rho: float | None = None
    _fitted: SerialCorrelation | None = field(default=None, init=False, repr=False, compare=False)

    @public
    def __init__(
        self, *, time: str | None = None, by: str | None = None, rho: float | None = None
    ) -> None:
        for option, given in {"time": time, "by": by}.items():
            if not isinstance(given, str | None):
                remedy = "For a correlation write rho=." if is_number(given) else _REMEDIES[option]
                raise SplinefitError(
                    f"AR1's {option}= takes a column's name, not {type(given).__name__}. {remedy}"
                )
        if rho is not None and not (is_number(rho) and -1 < rho < 1):
            raise SplinefitError(
                f"rho must be a number above -1 and below 1, not {rho!r}. Leave it out to have it "
                "estimated."
            )
        vars(self).update(time=time, by=by, rho=None if rho is None else float(rho), _fitted=None)

    @property
    def step(self) -> str:
        """Of a fit's correlation: the time at which it is `rho`, such as "1 month"."""
        return self._of_fit("step").step.text()

    @public
    def conf_int(self, *, level: float = 0.95) -> tuple[float, float]:
        """Of a fit's correlation: the profile-likelihood interval of `rho`, or NaN if it was given.

        Parameters
        ----------
        level : float, default 0.95

        Returns
        -------
        tuple of two floats
        """
        return self._of_fit("conf_int()").interval(require_level(level))

    def _of_fit(self, wanted: str) -> SerialCorrelation:
        if self._fitted is None:
            raise SplinefitError(f"This AR1 has not been fitted. Use fit.correlation.{wanted}.")
        return self._fitted


_REMEDIES = {
    "time": "Put the times in the data. For an index, use data.reset_index().",
    "by": 'Put the ids in the data. For the combinations of two columns write "interaction(a, b)".',
}


def autoregression(
    correlation: Any, data: object, context: Mapping[str, object] | None
) -> Autoregression | None:
    """What ``correlation=`` asks for."""
    if correlation is None:
        return None
    if not isinstance(correlation, AR1):
        raise SplinefitError(
            'correlation= takes an AR1, such as splinefit.AR1(time="day", by="id"), not '
            f"{correlation!r}."
        )

    def expression(option: str, text: str | None) -> Expression | None:
        found = weights_expression(text, data, context)
        if found is not None and not columns_used(found):
            raise SplinefitError(f"AR1's {option}={text!r} uses no column of the data. Name one.")
        return found

    time, by = expression("time", correlation.time), expression("by", correlation.by)
    return Autoregression(time, by, correlation.rho)


def fitted_correlation(model: FittedModel) -> AR1 | None:
    asked, found = model.specification.correlation, model.correlation
    if asked is None or found is None:
        return None
    time, by = (
        None if own is None else own.name if isinstance(own, Name) else label_of(own)
        for own in (asked.time, asked.by)
    )
    correlation = AR1(time=time, by=by)
    vars(correlation).update(rho=found.rho, _fitted=found)
    return correlation
