"""What a check concludes."""

import math

from splinefit.records import value_record

FALSE_ALARMS = 0.005
"""The level of each kind of test, so that all of them together leave most clean fits alone."""


@value_record
class Verdict:
    """A check that was made. It has a `finding` and a `remedy` only if it fired."""

    check: str
    term: str = ""
    statistic: float = math.nan
    p_value: float = math.nan
    finding: str = ""
    remedy: str = ""
    detail: str = ""
    """Where the `statistic` was measured."""
    allowance: str = ""
    """Why a fault that was found does not fire: the fit allows for it."""

    @property
    def fired(self) -> bool:
        return bool(self.finding)


@value_record
class Skipped:
    """A check that applies to the model but could not be made."""

    check: str
    reason: str


Outcome = Verdict | Skipped
