"""Which words a model takes."""

from splinefit.fitting.model import FittedModel
from splinefit.likelihoods import Quantile
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.survival.families import Events
from splinefit.summaries.classes import ClassWording
from splinefit.summaries.quantiles import QuantileWording
from splinefit.summaries.survival import EventWording
from splinefit.summaries.wording import Wording

_WORDINGS: dict[type, type[Wording]] = {
    ClassFamily: ClassWording,
    Events: EventWording,
    Quantile: QuantileWording,
}


def wording_of(model: FittedModel) -> Wording:
    own = (wording for kind, wording in _WORDINGS.items() if isinstance(model.family, kind))
    return next(own, Wording)(model)
