"""Any time zone as text, from which pandas finds it again on any machine."""

import datetime as dt
import os
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from splinefit.errors import warn

_WEEKS_A_YEAR = 52
_Offset = dt.timedelta | None


def zone_name(zone: dt.tzinfo) -> str:
    """Its name in the IANA database, or its offset if that never changes.

    Some zones, such as dateutil's local one, have no name. They are known by their offsets.
    """
    for attribute in ("key", "zone", "_filename"):  # of zoneinfo, pytz and dateutil
        name = str(getattr(zone, attribute, "")).rpartition("zoneinfo/")[2]
        if name and name in _names():
            return name
    if (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset))
    local = os.environ.get("TZ") or str(Path("/etc/localtime").resolve())
    if found := _best_match(tuple(_weekly_offsets(zone)), local):
        return found
    warn(
        f"The time zone {zone!r} is not in the IANA database, so its times are shown, and compared "
        "with dates in a formula, in UTC. Convert them to a zone such as 'Europe/Paris'."
    )
    return "UTC"


@cache
def _names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def _weekly_offsets(zone: dt.tzinfo) -> Iterator[_Offset]:
    """From the end of this year back to 1971."""
    end = dt.datetime(dt.date.today().year, 12, 31, tzinfo=dt.UTC)
    for week in range((end.year - 1970) * _WEEKS_A_YEAR):
        yield (end - dt.timedelta(weeks=week)).astimezone(zone).utcoffset()


@cache
def _best_match(offsets: tuple[_Offset, ...], local: str) -> str | None:
    """The zone that has had these offsets longest, and a year at least. `local` wins a tie."""
    weeks = {
        name: sum(takewhile(bool, map(eq, _weekly_offsets(ZoneInfo(name)), offsets)))
        for name in sorted(_names())
    }
    best = max(weeks, key=lambda name: (weeks[name], local.endswith(name)), default=None)
    return best if best and weeks[best] >= _WEEKS_A_YEAR else None
