"""``xt=``: what mgcv calls a basis's extra information."""

from collections.abc import Collection, Iterator
from typing import Any

from splinefit.errors import SplinefitError, suggestion
from splinefit.formula.context import EXTRA_NAMES, EXTRAS
from splinefit.formula.syntax import Call, Expression
from splinefit.terms.options import constants

_ON_POINTS = ("tp", "ts", "ds", "gp", "sos", "fs", "sz")
_TAKEN_BY = {
    "bs": ("fs", "sz", "ad"),
    **dict.fromkeys(["nb", "polys", "penalty"], ("mrf",)),
    **dict.fromkeys(["max.knots", "seed"], _ON_POINTS),
}


def read_extras(
    xt: Expression, bases: Collection[object], names: Collection[str]
) -> dict[str, Any]:
    """By name. A tensor's may be in a list for each margin, which may have its variable's name."""
    found: dict[str, Any] = {}
    for name, value in _items("", xt, names):
        if not set(_TAKEN_BY[name]) & set(bases):
            raise SplinefitError(
                f"{name} in xt= is for the bases {', '.join(_TAKEN_BY[name])}. Leave it out."
            )
        if found.setdefault(name, value) != value:
            raise SplinefitError(
                f"xt= gives {name} twice, but all its margins share one. Keep one."
            )
    return found


def _items(name: str, xt: Expression, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    if name and name not in (*EXTRA_NAMES, *names):
        raise SplinefitError(f"xt= has no item {name!r}. {suggestion(name, EXTRA_NAMES)}")
    if isinstance(xt, Call) and xt.function == EXTRAS:
        for pair in (*(("", item) for item in xt.arguments), *xt.options):
            yield from _items(*pair, names)
        return
    value = constants({name or "xt": xt})[name or "xt"]
    if value is None:
        return
    if name in EXTRA_NAMES and not _is_named(value):
        yield name, value
    elif _is_named(value):
        yield from value
    else:
        yield "bs" if isinstance(value, str) else "nb", value


def _is_named(value: object) -> bool:
    """Whether it holds the pairs of a dict such as ``{"nb": neighbours}``."""
    return (
        isinstance(value, tuple)
        and bool(value)
        and all(isinstance(own, tuple) and len(own) == 2 and own[0] in EXTRA_NAMES for own in value)
    )
