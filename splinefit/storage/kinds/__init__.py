"""Every kind of record in format 2: its entries, its live object, and what must hold within it.

Compiled loops and sparse matrices do not check their indices, so every shape and position that
reaches them is checked here. So is every number that sets the size of an allocation.
"""

from splinefit.storage.kinds import (
    bases,
    classes,
    correlations,
    data,
    formulas,
    indexes,
    likelihoods,
    models,
    posteriors,
    smoothers,
    sums,
    survival,
    terms,
)
from splinefit.storage.schema import KINDS

__all__ = [
    "KINDS",
    "bases",
    "classes",
    "correlations",
    "data",
    "formulas",
    "indexes",
    "likelihoods",
    "models",
    "posteriors",
    "smoothers",
    "sums",
    "survival",
    "terms",
]
