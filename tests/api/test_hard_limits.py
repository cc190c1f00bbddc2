"""Past a limit of docs/limits.md, the refusal names it and comes before any large allocation."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pages import ROOT

import splinefit as sf

ROWS = np.arange(12_000)
DATA = pd.DataFrame(np.random.default_rng(0).uniform(size=(len(ROWS), 26))).add_prefix("x")
DATA = DATA.assign(y=DATA["x25"], id=[f"p{row}" for row in ROWS])
DATA = DATA.assign(**{f"g{k}": pd.Categorical(ROWS % k) for k in (21, 500, 2001, 4500)})


def joined(count, between):
    return between.join(f"x{i}" for i in range(count))


@pytest.mark.parametrize(
    ("terms", "limit"),
    [
        ("s(x1, k=10**7)", "2,000"),
        ("ns(x1, 2001)", "2,000"),
        ("poly(x1, 10**6)", "30"),
        ("bs(x1, degree=21)", "20"),
        ("s(x1, m=7)", "6"),
        (f"s({joined(9, ',')})", "8"),
        (f"lo({joined(5, ',')})", "4"),
        (f"te({joined(8, ',')})", "5,000"),
        ("id", "5,000"),
        ("s(x1, by=id)", "5,000"),
        ("s(x1, k=2000, by=g21)", "5,000"),
        ("g500 * g2001", "5,000"),
        ("ns(x1, 2000):ns(x2, 2000)", "5,000"),
        ("s(x1, k=2000) + s(x2, k=2000) + s(x3, k=2000)", "5,000"),
        ("s(x1, k=2000) + g4500", "5,000"),
        ("s(id, g4500, bs='re')", "5,000,000"),
        ("s(id, bs='re') + g4500", "50,000,000"),
        ("C(g2001, Sum)", "2,000"),
        ("C(g21, Poly)", "20"),
        (f"({joined(25, '+')})^20", "30,000"),
        ("log(" * 500 + "x1" + ")" * 500, "50"),
        ("x1 + " * 20_000 + "x1", "100,000"),
        ("cut(x1, 10**7)", "10,000"),
        ("ns(x1, knots=1:1e9)", "10,000"),
        (f"ns(x1, knots=c({'1:9000, ' * 2000} 1))", "10,000"),
        ("interaction(g500, g2001)", "100,000"),
    ],
    ids=lambda text: text[:40],
)
def test_a_model_past_a_limit(terms, limit):
    tracemalloc.start()
    try:
        with pytest.raises(sf.SplinefitError, match=rf"(limit.*|at most|to) {limit}\b"):
            sf.gam(f"y ~ {terms}", DATA)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30e6
    assert f" {limit}" in (ROOT / "docs/limits.md").read_text()


def test_a_result_past_a_limit():
    design = sf.design("~ s(id, bs='re')", DATA)
    with pytest.raises(sf.SplinefitError, match="limit of 500,000,000"):
        design.matrix({"id": ["p1"] * 50_000})
    fit = sf.gam("y ~ x1", DATA)
    with pytest.raises(sf.SplinefitError, match="limit of 10,000,000"):
        fit.draws(DATA[:1], size=10**7 + 1)
    with pytest.raises(sf.SplinefitError, match="limit of 500,000,000"):
        fit.draws(DATA, size=10**6)
