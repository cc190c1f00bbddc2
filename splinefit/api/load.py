"""`load`: from a file to a fit."""

import os
from collections.abc import Mapping
from typing import Any

from splinefit.api.arguments import public
from splinefit.api.fit import Fit
from splinefit.api.smoothers.loess import LoessFit
from splinefit.api.smoothers.spline import SplineFit
from splinefit.api.smoothers.wavelet import WaveletFit
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.prediction.smoothers.smooths import LoessSmooth, SplineSmooth, WaveletSmooth
from splinefit.storage.files import read_model

_SMOOTHERS = {SplineSmooth: SplineFit, LoessSmooth: LoessFit, WaveletSmooth: WaveletFit}


@public
def load(path: str | os.PathLike[str], *, context: Mapping[str, object] | None = None) -> Any:
    """Open a fit that was written by its ``save``, in this or any earlier release.

    Parameters
    ----------
    path : str or path
    context : dict, optional
        Your own functions that the formula calls, by name, and an instance of your own family or
        likelihood, under its ``name``. A file holds no code, so it needs these again. They are
        tried against values that were saved.

    Returns
    -------
    Fit, SplineFit, LoessFit or WaveletFit
        Whichever was saved.

    Raises
    ------
    SplinefitError
        If the file is damaged, is not a model or is from a newer format, or if `context` lacks
        what it needs.
    OSError
        If there is no such file, or it cannot be opened.
    """
    if not isinstance(context, Mapping | None):
        raise SplinefitError('context must be a dict by name, such as {"f": f}.')
    model, index, has_labels = read_model(path, context or {})
    if isinstance(model, FittedModel):
        return Fit(model, index, has_labels)
    return _SMOOTHERS[type(model.smooth)](model, index)
