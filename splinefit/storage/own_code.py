"""The user's own functions and families. A file holds their names and some of their values.

The code comes back through ``context=``, and must give those values again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import Kind
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.designs.marginals import Marginal
from splinefit.errors import SplinefitError, listing
from splinefit.formula.evaluation import operand_of
from splinefit.formula.operands import value_of
from splinefit.formula.syntax import ContextCall, columns_used, walk
from splinefit.likelihoods import Family
from splinefit.likelihoods.densities import declared
from splinefit.likelihoods.densities.own import OwnFamily
from splinefit.likelihoods.links import LINKS
from splinefit.records import value_record
from splinefit.storage.faults import RefusalError
from splinefit.storage.records import Record
from splinefit.terms.variables import Variable

_TRIAL_NUMBERS = np.array([-10, -1, 0, 0.01, 0.3, 0.5, 0.9, 1, 2, 7, 30, 250, 1e4, 1e6])
_N_TRIALS = 101
_TOLERANCE = 1e-9  # libraries differ in the last bits of such functions as exp


def describe_function(call: ContextCall) -> Record:
    """Its name is its key in the context, which the label starts with."""
    record = Record("own function", name=call.label.lstrip("(").partition("(")[0].strip("`"))
    record.code = call.function
    return record


def number_namesakes(records: Iterable[Record]) -> None:
    """After a refit with a new context, one name may stand for several functions."""
    numbers: dict[str, dict[int, int]] = {}
    for record in records:
        if record.kind == "own function":
            known = numbers.setdefault(record["name"], {})
            if (number := known.setdefault(id(record.code), len(known) + 1)) > 1:
                record.entries["name"] += f" ({number})"


def describe_family(family: Family) -> Record:
    if isinstance(family, OwnFamily):
        record = Record(
            "own density family",
            name=family.name,
            parameters=_parameters(family),
            is_discrete=family.is_discrete,
            is_positive=family.is_positive,
            values=_density_values(family),
        )
        record.code = family
        return record
    values = _family_values(family)
    record = Record("own family", name=family.name, free_shape=family.free_shape, values=values)
    record.code = family
    return record


def find_code(records: Iterable[Record], context: Mapping[str, object]) -> None:
    """Give each record of the user's own function or family its code."""
    finders: dict[str, Callable[..., object]] = {
        "own function": _function_in,
        "own family": _family_in,
        "own density family": _density_in,
    }
    own = [record for record in records if record.kind in finders]
    _require_context((record["name"] for record in own), context)
    for record in own:
        record.code = finders[record.kind](context, **record.entries)


def _function_in(context: Mapping[str, object], name: str) -> object:
    if not callable(function := context[name]):
        raise RefusalError(f"context[{name!r}] must be a function, not {function!r}.")
    return function


def _family_in(
    context: Mapping[str, object], name: str, values: Floats, free_shape: float | None = None
) -> Family:
    """Any shape that was estimated is put back."""
    if not isinstance(family := context[name], Family):
        raise RefusalError(f"context[{name!r}] must be an instance of your Family, not {family!r}.")
    if free_shape is not None and family.free_shape not in (None, free_shape):
        family = family.with_free_shape(free_shape)
    if not _are_close(_family_values(family), values):
        raise RefusalError(
            f"context[{name!r}] differs from the family that was fitted, in its variance, "
            "deviance or scale. Give that family, with the same parameters."
        )
    return family


@np.errstate(all="ignore")
def _family_values(family: Family) -> Floats:
    """At means that suit proportions and positive responses alike."""
    mu = np.array([0.05, 0.3, 0.6, 0.9] + [2.5, 40.0] * (not family.takes_trials))
    traits = [family.known_scale or np.nan, family.has_likelihood, family.free_shape is None]
    return np.hstack([family.variance(mu), family.unit_deviance(mu[::-1], mu), traits], dtype=float)


def _density_in(
    context: Mapping[str, object], name: str, parameters: str, values: Floats, **support: bool
) -> Family:
    if not isinstance(definition := context[name], declared.Likelihood):
        raise RefusalError(
            f"context[{name!r}] must be an instance of your Likelihood, not {definition!r}."
        )
    declared.require_declared(definition)
    family = OwnFamily(definition, **support)
    if _parameters(family) != parameters or not _are_close(_density_values(family), values):
        raise RefusalError(
            f"context[{name!r}] differs from the likelihood that was fitted, in its log density, "
            f"its mean or its parameters, which were {parameters}. Give that likelihood."
        )
    return family


def _parameters(family: OwnFamily) -> str:
    return ", ".join(f"{name} ({link})" for name, link in family.definition.parameters.items())


def _density_values(family: OwnFamily) -> Floats:
    """At predictors that every link takes. A cdf may be added later, as it changes no fit."""
    density = family.likelihood(LINKS[family.links[0]])
    y = _TRIAL_NUMBERS
    eta = 0.3 + np.arange(len(y) * len(density.links)).reshape(len(y), -1).T % 7 / 11
    return np.append(density.log_density(y, eta, np.ones(len(y)), 1.0), density.mean(eta))


def _require_context(names: Iterable[str], context: Mapping[str, object]) -> None:
    if absent := [name for name in dict.fromkeys(names) if name not in context]:
        example = ", ".join(f"{name!r}: ..." for name in absent[:10])
        raise RefusalError(
            f"The model uses your own function or family {listing(absent)}, and a file holds no "
            f"code. Give the same again: load(path, context={{{example}}})."
        )


@value_record
class Trial:
    """What a call of the user's function gave, for rows that are made up."""

    call: ContextCall
    table: Table
    result: Column

    def repeat(self) -> None:
        try:
            if _agree(operand_of(self.call, self.table).column, self.result):
                return
            finding = f"{self.call.label} gives other values than when the model was saved."
        except SplinefitError as error:
            finding = f"{error}."
        raise RefusalError(f"{finding} Give context= the function that the model was fitted with.")


def trials_of(
    variables: Iterable[Variable], marginals: Mapping[str, Marginal], kinds: Mapping[str, Kind]
) -> Iterator[Trial]:
    """The rows are made of what the file holds anyway, so that they reveal nothing more."""
    nodes = (node for variable in variables for node in walk(variable.expression))
    for call in dict.fromkeys(node for node in nodes if isinstance(node, ContextCall)):
        names, rng = columns_used(call), np.random.default_rng(0)
        if all(name in marginals or kinds[name].holds == "numbers" for name in names):
            columns = {name: _trial_column(marginals.get(name), rng) for name in names}
            table = Table(columns, _N_TRIALS)
            table = table.take(np.array([_works(call, table, row) for row in range(_N_TRIALS)]))
            yield Trial(call, table, operand_of(call, table).column)


def _trial_column(marginal: Marginal | None, rng: np.random.Generator) -> Column:
    """The response and the weights have no marginal."""
    values = Numbers(_TRIAL_NUMBERS) if marginal is None else marginal.values
    positions = np.linspace(0, len(values) - 1, _N_TRIALS).round().astype(int)
    return values.take(rng.permutation(positions))


def _works(call: ContextCall, table: Table, row: int) -> bool:
    """A function may refuse a row that the data never had."""
    try:
        operand_of(call, table.take(slice(row, row + 1)))
    except SplinefitError:
        return False
    return True


def _agree(found: Column, saved: Column) -> bool:
    if isinstance(found, Labels) or isinstance(saved, Labels):
        return value_of(found) == value_of(saved)
    return type(found) is type(saved) and _are_close(found.values, saved.values)


def _are_close(found: Floats, saved: Floats) -> bool:
    if found.shape != saved.shape:
        return False
    sizes = np.abs(saved[np.isfinite(saved)])
    floor = _TOLERANCE * np.median(sizes) if sizes.size else 0.0
    return np.allclose(found, saved, rtol=_TOLERANCE, atol=floor, equal_nan=True)
