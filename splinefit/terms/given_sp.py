"""``sp=``: smoothing parameters on mgcv's scale.

mgcv divides each penalty by its largest absolute column sum, and multiplies it by the square of the
columns' largest absolute row sum. Both are taken before any centring or ``by=``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.chunks import chunk_rows, total
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, counted
from splinefit.terms.constraints import diagonalise_bases
from splinefit.terms.parts import Part
from splinefit.terms.penalties import DensePenalty, DiagonalPenalty
from splinefit.terms.sample import Sample
from splinefit.terms.smooth_options import per_margin

Scaled = TypeVar("Scaled", bound=DiagonalPenalty | DensePenalty)


def lams_per_sp(parts: Sequence[Part], sample: Sample) -> Floats:
    """For each penalty of the product of `parts`. One that has no basis has a ridge."""

    def largest_row_sum(frame: Table) -> float:
        sums = np.prod([_row_sums(part, frame) for part in parts], axis=0)
        return float(sums.max(initial=0.0))

    rows = sample.encoded([variable for part in parts for variable in part.variables])
    width = sum(part.size if hasattr(part, "basis") else 1 for part in parts)
    largest = total(rows, largest_row_sum, rows=chunk_rows(width), merge=max)
    return largest**2 / np.concatenate([_column_sums(part) for part in parts])


def _row_sums(part: Part, frame: Table) -> Floats:
    values = part.columns(frame) if hasattr(part, "basis") else part.local(frame).values
    return np.abs(values).sum(axis=0)


def _column_sums(part: Part) -> Floats:
    """The largest of each of its penalties."""
    if not hasattr(part, "basis"):
        return np.ones(1)
    transform, roughness = diagonalise_bases([part.basis])
    back = np.linalg.inv(transform)
    return np.array([np.linalg.norm((back.T * row) @ back, 1) for row in roughness])


def with_sp(penalty: Scaled, options: Mapping[str, Any], lams_per_sp: Floats) -> Scaled:
    """A negative sp is estimated. The further penalty of ``select=True`` is not rescaled."""
    if "lam" in options:
        raise SplinefitError("sp= and lam= both fix the smoothing. Give one.")
    given = options["sp"] if isinstance(options["sp"], tuple) else (options["sp"],)
    if not all(map(is_number, given)):
        raise SplinefitError(f"sp must hold numbers, not {options['sp']!r}. -1 is estimated.")
    is_fixed = np.array(per_margin("fx", options.get("fx", False), len(lams_per_sp)))
    units = lams_per_sp[~is_fixed]
    if len(given) != len(penalty.lams):
        of_select = ", counting that of select=True" * (len(penalty.lams) > len(units))
        raise SplinefitError(
            f"the term has {counted(len(penalty.lams), 'smoothing parameter')}{of_select}, but "
            f"sp has {len(given)}. Give one for each, with -1 for any that is to be estimated."
        )
    lams = np.array(given, dtype=float) * np.append(units, 1.0)[: len(given)]
    return replace(penalty, lams=np.where(lams < 0, np.nan, lams))
