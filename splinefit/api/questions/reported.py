"""The options of `effects` as a report takes them, for several parameters, curves or models."""

from collections.abc import Mapping, Sequence
from typing import Any

from splinefit.data.frames import to_pandas
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, suggestion
from splinefit.fitting.model import FittedModel
from splinefit.prediction.effects.comparisons import quartiles
from splinefit.prediction.effects.table import contrasted_terms
from splinefit.prediction.effects.variable_tests import is_indivisible
from splinefit.prediction.reference_grid import Axis
from splinefit.prediction.survival.hazards import typical_times, varying_time
from splinefit.terms.variables import columns_of

Options = dict[str, Any]

_BY_VARIABLE = ("at", "ref", "per", "by", "given")
_MOST_CURVES_A_PANEL = 6


def tabled_variables(model: FittedModel) -> list[str]:
    """In the order of the formula."""
    names = columns_of(variables_of(contrasted_terms(model)))
    return [name for name in model.specification.columns if name in names]


def shared_out(options: Options, models: Sequence[FittedModel]) -> list[Options]:
    """For each model, the options without the variables that only the others have."""
    if isinstance(by := options.get("by"), str | list | tuple):
        options = {**options, "by": dict.fromkeys([by] if isinstance(by, str) else by)}
    tabled = [tabled_variables(model) for model in models]
    known = list(dict.fromkeys(name for own in tabled for name in own))
    named = {key: own for key in _BY_VARIABLE if isinstance(own := options.get(key), Mapping)}
    for key, values in named.items():
        for name in (name for name in values if name not in known):
            raise SplinefitError(
                f"{key}= names {name!r}, which is not in the table. {suggestion(name, known)}"
            )
    return [
        options | {key: {n: v for n, v in own.items() if n in names} for key, own in named.items()}
        for names in tabled
    ]


def with_common_quartiles(options: Options, name: str, model: FittedModel) -> Options:
    """With those of `model` for this number, wherever the user chose no value."""
    axis = Axis.of(model, name)
    upper, lower = to_pandas(axis.marginal.like(quartiles(axis)))
    return options | {
        "at": {name: upper, **(options["at"] or {})},
        "ref": {name: lower, **(options["ref"] or {})},
    }


def curved_variables(model: FittedModel) -> list[str]:
    """The numbers whose effect is a curve, which one contrast cannot tell."""
    terms = (term for term in contrasted_terms(model) if term.curves and not is_indivisible(term))
    curved = columns_of(v for term in terms for part in term.curves for v in part.variables)
    names = (name for name in tabled_variables(model) if name in curved)
    names = (name for name in names if name != varying_time(model))
    return [name for name in names if not Axis.of(model, name).is_discrete]


def curve_options(model: FittedModel, name: str, options: Options) -> Options:
    """Those of `contrast` that match the table, with a curve for each level of a partner."""
    given, by = (
        {n: v for n, v in (options.get(key) or {}).items() if n != name} for key in ("given", "by")
    )
    if not by and options.get("average", False) is False:
        terms = (term for term in contrasted_terms(model) if name in term.data_columns)
        partners = [Axis.of(model, other) for other in columns_of(variables_of(terms))]
        factors = [
            axis.name
            for axis in partners
            if axis.is_discrete
            and axis.name not in given
            and axis.marginal.n_distinct <= _MOST_CURVES_A_PANEL
        ]
        by = dict.fromkeys(factors[:1])
        if (time := varying_time(model)) in {axis.name for axis in partners} - set(given):
            by = {time: typical_times(model)}
    others = {key: value for key, value in options.items() if key not in _BY_VARIABLE}
    return {**others, "ref": (options["ref"] or {}).get(name), "by": by, "given": given}
