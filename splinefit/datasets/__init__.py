"""Data sets of *An Introduction to Statistical Learning*, and a few others. See ``NOTICE``."""

from importlib.resources import as_file, files

import pandas as pd

from splinefit.errors import require_choice

__all__ = ["load"]

_NAMES = ("auto", "bikeshare", "boston", "college", "gapminder", "nhefs", "wage")


def load(name: str) -> pd.DataFrame:
    """Read one of the data sets that ship with the package.

    Parameters
    ----------
    name : {"wage", "auto", "boston", "college", "bikeshare", "gapminder", "nhefs"}
        In any case, so the book's ``"Wage"`` works too.

    Returns
    -------
    pandas.DataFrame
        A new copy, with its source's column names.

    References
    ----------
    James, Witten, Hastie, Tibshirani and Taylor (2023), *An Introduction to Statistical Learning,
    with Applications in Python*, and its package ISLP. Gapminder.org, in the excerpt by Jennifer
    Bryan. The US National Center for Health Statistics, in the excerpt by Hernán and Robins.
    """
    name = str(name).lower()
    require_choice("name", name, _NAMES)
    with as_file(files(__package__) / f"{name}.csv.gz") as path:
        return pd.read_csv(path)
