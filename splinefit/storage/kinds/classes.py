"""The families whose responses are classes. As they were asked for, they have none yet."""

import numpy as np

from splinefit.designs.response import Response
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.classes import ClassFamily, Multinomial, Ordinal
from splinefit.storage import entries as e
from splinefit.storage.faults import require
from splinefit.storage.schema import declare


def require_classes(
    family: ClassFamily, asked: Likelihood, response: Response, n_predictors: int
) -> None:
    """That a fitted family agrees with the rest of its model."""
    classes, levels = family.classes, response.outcomes[0].levels or ()
    require(1 < len(classes) <= family.most_classes, "the classes")
    require(levels[: len(classes)] == classes, "the classes")
    require(asked.family == type(family)(), "the family")
    require(len(asked.parameters) in (1, n_predictors), "the linear predictors")


def _check_cuts(family: Ordinal) -> None:
    require(len(family.cuts) == max(len(family.classes) - 1, 0), "the cuts")
    require(np.isfinite(family.cuts).all() and (np.diff(family.cuts) > 0).all(), "the cuts")


declare(
    "ordinal family", Ordinal, classes=e.many(e.LEVEL), cuts=e.many(e.NUMBER), check=_check_cuts
)
declare("multinomial family", Multinomial, classes=e.many(e.LEVEL))
