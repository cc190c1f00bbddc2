"""Predictions for data that are not in memory."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Let a method that gives a result for each row of its `data` take a Dask DataFrame."""
    return method
