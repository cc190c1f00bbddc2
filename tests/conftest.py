import functools
import json
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from pages import ROOT, run_page

import splinefit as sf

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def r_values():
    """Read what the script of that name in r_values/ wrote."""
    return lambda topic: json.loads((Path(__file__).parent / f"r_values/{topic}.json").read_text())


@pytest.fixture(scope="session")
def page():
    """Run a page of the manual once, given its path from the project's root."""
    return functools.cache(lambda path: run_page(ROOT / path))


@pytest.fixture(scope="session")
def reloaded(tmp_path_factory):
    """Save a fit, without its rows unless they are asked for, and load it."""
    path = tmp_path_factory.mktemp("saved") / "fit.splinefit"

    def reload(fit, context=None, **options):
        fit.save(path, **options)
        return sf.load(path, context=context)

    return reload


@pytest.fixture
def wage():
    return sf.datasets.load("wage")


@pytest.fixture
def auto():
    return sf.datasets.load("auto")


@pytest.fixture
def boston():
    return sf.datasets.load("boston")


@pytest.fixture
def bikeshare():
    return sf.datasets.load("bikeshare")
