"""A model with the log link as a table of rates."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.api.tables import value_text
from splinefit.data.columns import Column, Numbers
from splinefit.data.levels import level_text
from splinefit.designs.design import variables_of
from splinefit.designs.histories import entries_of
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import on_response_scale
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_MOST_CELLS = 1_000_000
"""Of one factor, with those that are empty."""


class RatingMethods(FitResults):
    @public
    def rating_table(
        self,
        breaks: Mapping[str, Any] | None = None,
        ref: Mapping[str, Any] | None = None,
        *,
        exclude: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """A model with the log link as a base rate, times a relativity for each variable's band.

        A band's relativity is the exponential of the variable's terms, averaged over the band's
        exposure, against the same for the base band. Variables that interact are rated together,
        in cells. Exposure is the exponential of the offset, times any weights.

        Parameters
        ----------
        breaks : dict, optional
            By variable, where to cut it, or a number of bands with about as many rows each. By
            default a number has ten, or the model's own bins, or a band for each of a few values.
        ref : dict, optional
            By variable, a value in its base band. By default that has the most exposure.
        exclude : str or list of str, optional
            Terms to leave at zero, as for `predict`, such as a random effect of each policy.
        level : float, default 0.95

        Returns
        -------
        pandas.DataFrame
            The first row has the base rate, and the others a ``variable``, a ``band`` and its
            relativity, as ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``. Then the
            ``exposure``, and the ``observed`` and the ``fitted`` response per unit of it.
            `splinefit.plot` draws it.
        """
        model = self._model
        band = Band(level)
        terms = prediction.excluding(model, [model.predictor], exclude)[0].all_terms
        _require_rates(model, terms)
        used = columns_of(variables_of(terms))
        names = [name for name in model.specification.columns if name in used]
        axes = {name: prediction.Axis.of(model, name, terms) for name in names}
        cuts, values = _by_variable("breaks", breaks, axes), _by_variable("ref", ref, axes)
        banded = {name: _bands(model, axes[name], terms, cuts.get(name)) for name in names}
        bases = {
            name: questions.read_one(model, axes[name], own, "ref") for name, own in values.items()
        }
        constants = tuple(term for term in terms if not term.data_columns)
        log_rate, found = prediction.rating_of(model, _factors(terms, banded), constants, bases)
        whole = found[0].totals.sum(axis=1, keepdims=True)
        parts = [_rows(model, "(base rate)", [""], log_rate, whole, band)]
        for own in found:
            name = ":".join(own.factor.names)
            parts.append(_rows(model, name, _cell_texts(own), own.logs, own.totals, band))
        table = pd.concat(parts, ignore_index=True)
        prediction.warn_of_inestimable(int(table["estimate"].isna().sum()))
        return plots.Recipe(
            "rating",
            ["band"],
            "Relativity",
            by=["variable"],
            band=f"{100 * level:.6g}%",
            reference=1.0,
            log_y=True,
            labels={
                ":".join(own.factor.names): " by ".join(map(model.label_of, own.factor.names))
                for own in found
            },
        ).attach(table)


def _require_rates(model: FittedModel, terms: tuple[Term, ...]) -> None:
    likelihood = model.likelihood
    if model.link.name != "log":
        raise SplinefitError(
            f"A rating table multiplies rates, so it needs the log link, not {model.link.name}. "
            'Fit with link="log", or use effects().'
        )
    if likelihood.couples_rows or likelihood.predicted is not None or model.subject != "mean":
        raise SplinefitError(
            f"With family={model.family.name!r} there is no mean that is a product of the terms, "
            "and so no rating table. Use effects()."
        )
    if lagged := [term.label for term in terms if entries_of([term])]:
        raise SplinefitError(
            f"{lagged[0]} has several values in each row, so it has no bands. Name it in exclude=."
        )
    if not any(term.data_columns for term in terms):
        raise SplinefitError("The model has no variable to rate. Add one, or exclude fewer.")


def _by_variable(
    option: str, values: object, axes: Mapping[str, prediction.Axis]
) -> Mapping[str, Any]:
    return questions.checked_names(option, {} if values is None else values, list(axes))


def _bands(
    model: FittedModel, axis: prediction.Axis, terms: tuple[Term, ...], cuts: Any
) -> prediction.Bands:
    if cuts is None:
        return prediction.Bands.by_default(axis, terms)
    if not axis.marginal.is_continuous:
        raise SplinefitError(
            f"{axis.name} has levels, each of which is a band. Leave it out of breaks=."
        )
    if np.ndim(cuts):
        return prediction.Bands.cut_at(
            axis, stored(model.design.read({axis.name: cuts}, [axis.name], held=True)[axis.name])
        )
    if isinstance(cuts, bool) or not (isinstance(cuts, int | np.integer) and 1 <= cuts <= 100):
        raise SplinefitError(
            f"breaks= takes a list of places to cut {axis.name}, or a number of bands from 1 to "
            f"100, not {cuts!r}."
        )
    return prediction.Bands.of_equal_counts(axis, int(cuts))


def _factors(
    terms: tuple[Term, ...], bands: Mapping[str, prediction.Bands]
) -> list[prediction.RatingFactor]:
    """In the order of `bands`."""
    factors = []
    for own in prediction.connected(terms):
        names = columns_of(variables_of(own))
        factor = prediction.RatingFactor(own, tuple(bands[name] for name in bands if name in names))
        if (n_cells := math.prod(factor.shape)) > _MOST_CELLS:
            raise prediction.too_many_cells(factor, n_cells, _MOST_CELLS)
        factors.append(factor)
    return sorted(factors, key=lambda factor: list(bands).index(factor.names[0]))


def _rows(
    model: FittedModel,
    variable: str,
    bands: list[str],
    logs: Estimates,
    totals: np.ndarray,
    band: Band,
) -> pd.DataFrame:
    with np.errstate(over="ignore"):
        results = on_response_scale(band.around(model, logs), model.link)
    exposure, observed, fitted = totals
    rates = {"exposure": exposure, "observed": observed / exposure, "fitted": fitted / exposure}
    return pd.DataFrame({"variable": variable, "band": bands, **results, **rates})


def _cell_texts(found: prediction.Relativities) -> list[str]:
    factor = found.factor
    each = zip(factor.bands, np.unravel_index(found.cells, factor.shape), strict=True)
    texts = [np.array(_band_texts(bands), dtype=object)[own] for bands, own in each]
    return [" : ".join(cell) for cell in zip(*texts, strict=True)]


def _text(value: Column) -> str:
    """A cut is given in full, since rows are to be put in bands by it."""
    return f"{value.values[0]:.12g}" if isinstance(value, Numbers) else value_text(value)


def _band_texts(bands: prediction.Bands) -> list[str]:
    if bands.bins is not None:
        return [level_text(level) for level in bands.bins.levels or ()]
    marginal = bands.axis.marginal
    starts = [_text(marginal.like([start])) for start in bands.starts]
    if bands.are_values:
        return starts
    starts[0] = value_text(marginal.values)
    last = f"[{starts[-1]}, {value_text(marginal.values.take(slice(-1, None)))}]"
    return [*(f"[{low}, {high})" for low, high in pairwise(starts)), last]
