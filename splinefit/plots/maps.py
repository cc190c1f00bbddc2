"""Which surfaces lie in space, where a distance is the same in every direction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.thin_plate_surface import ThinPlateSurface
from splinefit.formula.syntax import Name
from splinefit.plots.drawing.scales import coordinates
from splinefit.plots.recipe import Recipe
from splinefit.terms.term import Term

_MOST_ELONGATED = 6
"""A longer strip could not be read, and its variables hardly share a unit."""


def as_map(recipe: Recipe, terms: Sequence[Term], table: pd.DataFrame) -> Recipe:
    """To scale, if one of the `terms` measures distance in the two columns of the axes."""
    for curve in (curve for term in terms for curve in term.curves):
        basis, names = curve.basis, [variable.label for variable in curve.variables]
        is_plain = all(isinstance(variable.expression, Name) for variable in curve.variables)
        is_isotropic = isinstance(basis, RadialBasis | ThinPlateSurface)
        if not (is_isotropic and is_plain and len(names) == 2 and set(names) == set(recipe.x)):
            continue
        first, second = (coordinates(table[name]) for name in names)
        if isinstance(basis, RadialBasis) and basis.on_sphere:
            # Degrees of longitude are true to scale at the middle latitude.
            middle = np.radians(np.nanmin(first) + np.nanmax(first)) / 2
            aspect = min(float(1 / np.cos(middle)), _MOST_ELONGATED)
            return replace(recipe, x=names[::-1], aspect=aspect, jumps=[])
        sides = [np.nanmax(own) - np.nanmin(own) for own in (first, second)]
        if max(sides) <= _MOST_ELONGATED * min(sides):
            return replace(recipe, aspect=1.0)
    return recipe
