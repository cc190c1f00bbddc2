"""The part of a term that gives each area of a map its value: ``bs="mrf"``."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.spatial.markov_field import MarkovField, markov_field, read_map
from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.errors import SplinefitError, counted, note
from splinefit.records import record
from splinefit.terms.parts import Local, Part
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable


@record
class Areas(Part):
    """Its variable's levels are all the areas, with rows or without."""

    basis: MarkovField

    @property
    def description(self) -> str:
        return self.basis.description

    @property
    def size(self) -> int:
        return self.basis.size

    @property
    def n_local(self) -> int:
        return len(self.basis.combinations)

    @property
    def width(self) -> int:
        return 1

    def combine(self, local: Floats) -> Floats:
        return self.basis.combinations.T @ local

    def local_coefficients(self, coefficients: Floats) -> Floats:
        return self.basis.combinations @ coefficients

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        return self.basis.combinations.T[:, self.variables[0].codes(frame)]

    def local(self, frame: Table, *, large: bool = False) -> Local:
        positions = self.variables[0].codes(frame)[None, :].astype(np.uint32)
        return Local(positions, np.ones(positions.shape))


def learn_areas(
    variable: Variable, sample: Sample, xt: Mapping[str, Any], *, k: object, default_k: int | None
) -> Areas:
    seen = sample.with_levels(variable).levels or ()
    areas, penalty = read_map(xt, seen)
    position = {area: i for i, area in enumerate(areas)}
    if unknown := [area for area in seen if area not in position]:
        raise SplinefitError(
            f"{variable.label} has {counted(len(unknown), 'area')} with no entry among the "
            f"neighbours, such as {unknown[0]!r}. The entries are like {areas[0]!r}. "
            "Give every area one, with an empty list for an island."
        )
    has_rows = set(seen)
    empty = [area for area in areas if area not in has_rows]
    if empty:
        note(
            f"there are no rows for {counted(len(empty), 'area')}, such as {empty[0]!r}. "
            "Such an area is estimated from its neighbours."
        )
    variable = replace(variable, levels=(*seen, *empty))
    counts = total(
        sample.encoded([variable]),
        lambda frame: np.bincount(variable.codes(frame), minlength=len(areas)).astype(float),
    )
    order = [position[area] for area in (*seen, *empty)]
    field = markov_field(penalty[np.ix_(order, order)], counts, k=k, default_k=default_k)
    return Areas((variable,), field)
