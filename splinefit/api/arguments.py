"""Checks of what users pass to the public functions."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from splinefit.bases.options import flag, is_number
from splinefit.designs.specification import Selection, Specification
from splinefit.errors import SplinefitError, listing, require_choice, suggestion
from splinefit.fitting.search.criteria import METHODS
from splinefit.formula.syntax import label_of, walk
from splinefit.progress import is_watched, progress
from splinefit.terms.penalized.given_sp import read_sp
from splinefit.terms.smooth_options import SmoothSettings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class CallError(SplinefitError, TypeError):
    """Arguments that do not fit the function's signature."""


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse a call that does not fit the signature, and say how to write it. Show a long one."""
    parameters = inspect.signature(function).parameters
    name = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]

    @functools.lru_cache(maxsize=64)
    def fault_in(n_positional: int, keywords: tuple[str, ...]) -> str:
        return _fault_in_call(parameters, n_positional, keywords)

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if fault := fault_in(len(args), tuple(kwargs)):
            raise CallError(f"{name}() {fault}")
        if not is_watched():  # a service's single predictions need not pay for a bar
            return function(*args, **kwargs)
        with progress(name):
            return function(*args, **kwargs)

    return checked


def _fault_in_call(
    parameters: Mapping[str, inspect.Parameter], n_positional: int, keywords: Collection[str]
) -> str:
    placed = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    options = [name for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY]
    names = [name for name in placed + options if name != "self"]
    for name in keywords:
        if name not in names:
            return f"has no option {name!r}. {suggestion(name, names)}"
    takes_any_number = len(placed + options) < len(parameters)
    if n_positional > len(placed) and not takes_any_number:
        first = [name for name in placed if name != "self"]
        remedy = f" Give {listing(options, len(options))} by name." if options else ""
        return f"takes {f'only {listing(first)}' if first else 'nothing'} by position.{remedy}"
    for name in names:
        is_given = name in keywords or name in placed[:n_positional]
        if not is_given and parameters[name].default is inspect.Parameter.empty:
            return f"needs {name}=."
    return ""


def formula_texts(formula: Any) -> list[str]:
    """One for each parameter of the distribution that has one."""
    if isinstance(formula, list | tuple) and not formula:
        raise SplinefitError('The list has no formula. Give one, such as "y ~ s(x)".')
    return list(formula) if isinstance(formula, list | tuple) else [formula]


def selection_settings(method: str, gamma: float) -> Selection:
    method = "GCV" if method == "GCV.Cp" else method  # mgcv's name for it
    method = "REML" if method == "fREML" else method  # bam's
    require_choice("method", method, METHODS)
    if not (is_number(gamma) and gamma > 0):
        raise SplinefitError(f"gamma must be a number above 0, such as 1.4, not {gamma!r}.")
    return Selection(method, float(gamma))


def smooth_settings(
    select: bool, knots: Mapping[str, Any] | None, sp: Any = None
) -> SmoothSettings:
    if not isinstance(knots, Mapping | None):
        raise SplinefitError('knots must be a dict by variable, such as {"age": [20, 40, 60, 80]}.')
    by_name = {str(name): tuple(np.ravel(given).tolist()) for name, given in (knots or {}).items()}
    listed = () if sp is None else read_sp(tuple(np.ravel(np.asarray(sp, dtype=object)).tolist()))
    return SmoothSettings(flag("select", select), by_name, listed)


def generator(seed: Any) -> np.random.Generator:
    """Without None, with which the same call would give different answers."""
    if isinstance(seed, np.random.Generator):
        return seed
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise SplinefitError(
            f"seed must be a whole number from 0, or a NumPy Generator, not {seed!r}."
        )
    return np.random.default_rng(int(seed))


def derivative_order(order: object) -> int:
    if not (is_number(order) and order in (1, 2)):
        raise SplinefitError(f"order must be 1 or 2, not {order!r}.")
    return int(order)


def number(option: str, value: object) -> float:
    """One number, which may be infinite."""
    if is_number(value) or (isinstance(value, float) and np.isinf(value)):
        return float(value)
    raise SplinefitError(f"{option} must be one number, not {value!r}.")


def with_labels(asked: Specification, labels: object, columns: Iterable[str]) -> Specification:
    """Any of the data's `columns` may have one, so that one dict serves all of a paper's models."""
    if not isinstance(labels, Mapping | pd.Series | None):
        raise SplinefitError('labels must be a dict by column, such as {"bmi": "BMI (kg/m²)"}.')
    known = dict.fromkeys([*columns, *asked.labels, *_expressions(asked)])
    given = {} if labels is None else {str(name): label for name, label in labels.items()}
    for name, label in given.items():
        if name not in known:
            raise SplinefitError(
                f"labels= names {name!r}, which is not a column of the data or an expression of "
                f"the formula. {suggestion(name, known)}"
            )
        if not (isinstance(label, str) and label.strip()):
            raise SplinefitError(f"labels= needs some text for {name!r}, not {label!r}.")
    return replace(asked, labels={name: " ".join(label.split()) for name, label in given.items()})


def _expressions(asked: Specification) -> list[str]:
    responses = [formula.response for formula in asked.formulas if formula.response]
    factors = [own for formula in asked.formulas for term in formula.terms for own in term.factors]
    nodes = (node for factor in responses + factors for node in walk(factor.expression))
    return [*(response.label for response in responses), *map(label_of, nodes)]


def given_values(given: object) -> dict[Any, Any]:
    """Those of ``given=``, by the names of their columns."""
    if not (given is None or isinstance(given, Mapping | pd.Series)):
        raise SplinefitError(
            f"given= takes a dict such as {{'year': 2005}}, not {type(given).__name__}."
        )
    return {} if given is None else dict(given.items())
