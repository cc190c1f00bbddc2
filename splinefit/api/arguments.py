"""Checks of what users pass to the public functions."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import numpy as np

from splinefit.bases.options import flag, is_number
from splinefit.designs.specification import Selection
from splinefit.errors import SplinefitError, listing, require_choice, suggestion
from splinefit.fitting.search.criteria import METHODS
from splinefit.terms.smooth_options import SmoothSettings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class CallError(SplinefitError, TypeError):
    """Arguments that do not fit the function's signature."""


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse a call that does not fit the signature, and say how to write it."""
    parameters = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if fault := _fault_in_call(parameters, len(args), kwargs):
            raise CallError(f"{function.__name__}() {fault}")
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


def selection(method: str, gamma: float) -> Selection:
    method = "GCV" if method == "GCV.Cp" else method  # mgcv's name for it
    method = "REML" if method == "fREML" else method  # bam's
    require_choice("method", method, METHODS)
    if not (is_number(gamma) and gamma > 0):
        raise SplinefitError(f"gamma must be a number above 0, such as 1.4, not {gamma!r}.")
    return Selection(method, float(gamma))


def smooth_settings(select: bool, knots: Mapping[str, Any] | None) -> SmoothSettings:
    if not isinstance(knots, Mapping | None):
        raise SplinefitError('knots must be a dict by variable, such as {"age": [20, 40, 60, 80]}.')
    by_name = {str(name): tuple(np.ravel(given).tolist()) for name, given in (knots or {}).items()}
    return SmoothSettings(flag("select", select), by_name)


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
