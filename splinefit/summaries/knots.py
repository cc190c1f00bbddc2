"""The knots of ``rcs`` terms, which a paper is expected to state."""

import math
from collections.abc import Iterable

import numpy as np

from splinefit.bases.unpenalized.restricted import RESTRICTED
from splinefit.data.columns import Dates
from splinefit.data.dates import date_text, datetimes_of
from splinefit.designs.design import Design
from splinefit.terms.parts import Curve
from splinefit.terms.phrases import joined
from splinefit.terms.term import Term


def knot_sentences(design: Design, terms: Iterable[Term]) -> list[str]:
    """One for each ``rcs``, however many of the terms it is in."""
    sentences = (
        f"The knots of {term.prefix}{label} are at {_places(design, part)}."
        for term in terms
        for label, part in zip(term.factor_labels, term.parts, strict=False)
        if isinstance(part, Curve) and part.description == RESTRICTED
    )
    return list(dict.fromkeys(sentences))


def knots_of_column(design: Design, terms: Iterable[Term], name: str) -> str:
    """Those of any ``rcs`` of it. The knots of an expression follow that expression."""
    texts = (
        ("" if x.label == name else f"{x.label}: ") + _places(design, part)
        for term in terms
        for part in term.curves
        if isinstance(part, Curve)
        and part.description == RESTRICTED
        and name in (x := part.variables[0]).columns
    )
    return "; ".join(dict.fromkeys(texts))


def _places(design: Design, curve: Curve) -> str:
    """To a thousandth of the least gap between them."""
    knots, kind = curve.basis.knots, design.kinds.get(curve.variables[0].label)
    gap = float(np.diff(knots).min())
    if kind and kind.holds == "dates":
        dates = datetimes_of(Dates(knots, kind.time_zone)).tz_localize(None)
        return joined([date_text(date) for date in dates.round("D" if gap > 30 else "s")])
    places = max(3 - math.floor(math.log10(gap)), 0)
    return joined([f"{round(float(knot), places):z.15g}" for knot in knots])
