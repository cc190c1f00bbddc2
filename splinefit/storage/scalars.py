"""Single values that JSON lacks, each written as ``{tag: text}``. Most come only from an index."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import pandas as pd

from splinefit.storage.faults import RefusalError, require

_ZONE = re.compile(r"(?!dateutil/)\w[\w+:/-]{0,60}")


def require_zone(name: str | None) -> None:
    """pandas opens any file that follows "dateutil/", so only the names of zones get to it."""
    if name is not None:
        require(_ZONE.fullmatch(name), "a time zone")
        try:
            pd.Timestamp(0, tz=name)
        except (KeyError, ValueError):
            raise RefusalError(
                f"Its time zone {name!r} is not known on this machine. Update the tzdata package."
            ) from None


class Scalar(NamedTuple):
    kind: type
    write: Callable[[Any], str]
    read: Callable[[str], object]


SCALARS = {
    "float": Scalar(float, repr, float),
    "NA": Scalar(type(pd.NA), lambda _: "", lambda _: pd.NA),
    "NaT": Scalar(type(pd.NaT), lambda _: "", lambda _: pd.NaT),
    "timestamp": Scalar(pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": Scalar(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": Scalar(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": Scalar(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": Scalar(dt.timedelta, lambda span: str(pd.Timedelta(span)), pd.Timedelta),
    "decimal": Scalar(Decimal, str, Decimal),
    "uuid": Scalar(UUID, str, UUID),
    "bytes": Scalar(bytes, bytes.hex, bytes.fromhex),
}
"""A subclass comes before its base."""


def tagged(value: object) -> dict[str, str]:
    for tag, scalar in SCALARS.items():
        if isinstance(value, scalar.kind):
            return {tag: scalar.write(value)}
    raise RefusalError(
        f"It holds {value!r}, and a file cannot hold any {type(value).__name__}. If that is in the "
        "data's index, leave out rows=True, or fit the model after reset_index()."
    )
