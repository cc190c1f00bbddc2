"""AR(1) errors: what was asked for, the series, and the estimate."""

from typing import get_args

import numpy as np

from splinefit.data.time_steps import Step, Unit
from splinefit.designs.series import Autoregression, Series
from splinefit.fitting.serial.correlation import Decay, Profile, SerialCorrelation
from splinefit.storage import entries as e
from splinefit.storage.faults import require
from splinefit.storage.kinds.formulas import EXPRESSION
from splinefit.storage.schema import declare


def _check_series(series: Series) -> None:
    require(series.time.role in ("time", "position"), "the time of the series")
    require(series.by is None or series.by.role == "cluster", "the ids of the series")


def _check_profile(profile: Profile) -> None:
    has_minimum = (profile.roots == 0).any() and (np.diff(profile.z) > 0).all()
    require(has_minimum and profile.least in (-1, 0), "the profile of rho")


declare(
    "autoregression",
    Autoregression,
    time=e.optional(EXPRESSION),
    by=e.optional(EXPRESSION),
    rho=e.optional(e.NUMBER),
    check=lambda asked: require(abs(asked.rho or 0) < 1, "rho"),
)
declare(
    "series", Series, time=e.one("variable"), by=e.optional(e.one("variable")), check=_check_series
)
declare(
    "time step",
    Step,
    unit=e.choice(*get_args(Unit)),
    size=e.NUMBER,
    divides_gaps=e.FLAG,
    check=lambda step: require(0 < step.size < np.inf, "the step of the series"),
)
declare(
    "decay",
    Decay,
    correlation=e.NUMBER,
    span=e.NUMBER,
    check=lambda own: require(abs(own.correlation) < 1 and 0 < own.span < np.inf, "rho"),
)
declare(
    "correlation profile",
    Profile,
    z=e.floats("n"),
    roots=e.floats("n"),
    least=e.NUMBER,
    shifts=e.finite("k"),
    check=_check_profile,
)
declare(
    "serial correlation",
    SerialCorrelation,
    decay=e.one("decay"),
    step=e.one("time step"),
    n_series=e.WHOLE,
    log_determinant=e.NUMBER,
    profile=e.optional(e.one("correlation profile")),
)
