"""The knots of regression splines, which a paper is expected to state."""

import math
from collections.abc import Iterable

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.unpenalized.restricted import RESTRICTED
from splinefit.data.columns import Dates
from splinefit.data.dates import date_text, datetimes_of
from splinefit.designs.design import Design
from splinefit.fitting.model import FittedModel
from splinefit.terms.parts import Curve, Spline
from splinefit.terms.phrases import joined
from splinefit.terms.term import Term

_MOST_LISTED = 12


def knot_sentences(model: FittedModel, terms: Iterable[Term], *, every: bool = False) -> list[str]:
    """One for each ``rcs``, or for `every` regression spline, however many terms it is in."""
    sentences = (
        f"The knots of {term.prefix}{model.specification.term_label_of(label)}"
        f"{_where(model.design, part)}."
        for term in terms
        for label, part in zip(term.factor_labels, term.parts, strict=False)
        if isinstance(part, Spline)
        and (part.description == RESTRICTED or (every and term.is_parametric))
        and len(part.basis.breaks) > 2
    )
    return list(dict.fromkeys(sentences))


def _where(design: Design, spline: Spline) -> str:
    if spline.description == RESTRICTED:
        return f" are at {joined(_places(design, spline, spline.basis.knots))}"
    low, *inner, high = _places(design, spline, spline.basis.breaks)
    if len(inner) > _MOST_LISTED:
        return f" are at {len(inner)} places between the boundaries {low} and {high}"
    return f" are at {joined(inner)}, between the boundaries {low} and {high}"


def knots_of_column(design: Design, terms: Iterable[Term], name: str) -> str:
    """Those of any ``rcs`` of it. The knots of an expression follow that expression."""
    texts = (
        ("" if x.label == name else f"{x.label}: ")
        + joined(_places(design, part, part.basis.knots))
        for term in terms
        for part in term.curves
        if isinstance(part, Curve)
        and part.description == RESTRICTED
        and name in (x := part.variables[0]).columns
    )
    return "; ".join(dict.fromkeys(texts))


def _places(design: Design, curve: Curve, knots: Floats) -> list[str]:
    """To a thousandth of the least gap between them."""
    kind = design.kinds.get(curve.variables[0].label)
    gap = float(np.diff(knots).min())
    if kind and kind.holds == "dates":
        dates = datetimes_of(Dates(knots, kind.time_zone)).tz_localize(None)
        return [date_text(date) for date in dates.round("D" if gap > 30 else "s")]
    places = max(3 - math.floor(math.log10(gap)), 0)
    return [f"{round(float(knot), places):z.15g}" for knot in knots]
