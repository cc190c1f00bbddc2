"""What a report counts and states, Word documents, and several models side by side."""

import re
import sys

import docx
import numpy as np
import pandas as pd
import pytest

import splinefit as sf

MARKUP = "</w:t> & <b>\x07"


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(2), 200
    x, g = rng.uniform(size=n), rng.choice(["a", MARKUP], n)
    z = np.where(x > 0.85, np.nan, rng.normal(size=n))
    return pd.DataFrame({"x": x, "z": z, "g": g, "w": rng.integers(1, 4, n)}).assign(
        sick=rng.uniform(size=n) < x, y=x + rng.normal(size=n)
    )


@pytest.fixture(scope="module")
def fits(data):
    crude = sf.gam("sick ~ x", data, family="binomial", labels={"x": "Dose (mg)"})
    return {"Crude": crude, "Adjusted": crude.refit(". ~ . + z + g", data)}


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def markdown_rows(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]


def test_word_has_the_tables_the_figures_and_text_that_stays_text(data, tmp_path):
    fit = sf.gam("sick ~ ns(x, 2) + z + g", data, family="binomial", labels={"x": "Dose (mg)"})
    document = docx.Document(fit.report(tmp_path / "a.docx", title=MARKUP))
    shown, used = MARKUP.replace("\x07", "\\x07"), data.dropna()
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    assert paragraphs[0] == shown and fit.effects().attrs["methods"] in paragraphs
    assert f"Rows: {len(used)} used, {200 - len(used)} dropped for missing values" in paragraphs
    assert f"Events: {used.sick.sum()} of {len(used)} ({used.sick.mean():.1%})" in paragraphs
    effects, terms = cells(document.tables[0]), cells(document.tables[1])
    assert [row[0] for row in effects] == ["Variable", "Dose (mg)", "z", "g"]
    assert effects[3][1] == f"a vs {shown}" and terms[1][0] == "ns(Dose, 2)"
    assert len(document.inline_shapes) == 4  # a forest, a curve, the terms and the residuals
    assert [path.name for path in tmp_path.iterdir()] == ["a.docx"]


def test_validation_is_added_on_request(fits, tmp_path):
    fit = fits["Crude"]
    rows = markdown_rows(fit.report(tmp_path / "a.md", validate=4))
    found = fit.validate(resamples=4).loc["c_index"]
    assert ["Concordance (c-index)", *(f"{value:z.3f}" for value in found)] in rows
    with pytest.raises(sf.SplinefitError, match="validate= takes"):
        fit.report(tmp_path / "a.md", validate="yes")


def test_word_without_its_library_names_the_extra(fits, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ModuleNotFoundError, match="extra 'word'"):
        fits["Crude"].report(tmp_path / "a.docx")


def test_the_methods_state_the_knots_of_every_regression_spline(data):
    formula = "y ~ bs(x, knots=c(0.3, 0.6), Boundary.knots=c(0, 1))"
    methods = sf.gam(formula, data).effects().attrs["methods"]
    assert "are at 0.3 and 0.6, between the boundaries 0 and 1." in methods


def test_repeats_count_as_events_and_sampling_weights_do_not(data, tmp_path):
    fits = {
        "repeats": sf.gam("sick ~ x", data, family="binomial", weights="w"),
        "survey": sf.gam("sick ~ x", data, family="binomial", survey=sf.Survey(weights="w")),
        "trials": sf.gam("cbind(w, 3 - w) ~ x", data, family="binomial"),
    }
    rows = markdown_rows(sf.report(fits, tmp_path / "a.md", given={}, scale="response"))
    expected = (data.w[data.sick].sum(), data.sick.sum(), data.w.sum())
    assert ["Events", "", *map(str, expected)] in rows


def test_models_with_different_rows_are_compared_at_the_same_values(fits, data, tmp_path):
    rows = markdown_rows(sf.report(fits, tmp_path / "a.md"))
    assert rows[0] == ["Variable", "Contrast", "Crude", "Adjusted"] and rows[2][0] == "Dose (mg)"
    step = np.ptp(data.x.quantile([0.25, 0.75]))
    for cell, fit in zip(rows[2][2:], fits.values(), strict=True):
        assert float(cell.split()[0]) == pytest.approx(np.exp(step * fit.params["x"]), rel=0.02)
    assert ["Rows", "", "200", str(len(data.dropna()))] in rows
    assert not any("AIC" in row[0] for row in rows)


def test_a_threshold_beyond_the_quartiles_keeps_its_own_comparison(data, tmp_path):
    fits = [sf.gam(f"y ~ I(x > 0.8){more}", data) for more in ("", " + z")]
    first = markdown_rows(sf.report(fits, tmp_path / "a.md"))[2]
    assert float(first[2].split()[0]) == pytest.approx(fits[0].params.iloc[1], abs=0.01)


@pytest.mark.parametrize("suffix", ["html", "tex", "docx"])
def test_models_stand_side_by_side_in_every_format(data, tmp_path, suffix):
    fits = [sf.gam("y ~ x", data), sf.gam("y ~ w", data)]
    path = sf.report(fits, tmp_path / f"a.{suffix}", per={"w": 1})
    text = str(cells(docx.Document(path).tables[0])) if suffix == "docx" else path.read_text()
    assert all(own in text for own in ("Model 2", "per 1", *(f"{fit.aic:.1f}" for fit in fits)))


def test_each_class_of_multinomial_fits_has_a_table_with_its_own_tests(data, tmp_path):
    fits = [sf.gam(f"w ~ y{more}", data, family="multinomial") for more in ("", " + x")]
    _, second, third = sf.report(fits, tmp_path / "a.md").read_text().split("### Odds ratio for ")
    for text, name in [(second, 2), (third, 3)]:
        tests = [fit.tidy().set_index("term").p_value[f"{name}: y"] for fit in fits]
        assert text.startswith(f"{name} against 1")
        assert "| p overall | {:.3f} | {:.3f} |".format(*tests) in text


def test_a_spread_that_only_one_model_has_gets_a_table(data, tmp_path):
    fits = {"Plain": sf.gam("y ~ x", data), "Spread": sf.gam(["y ~ x", "sigma ~ w"], data)}
    path = sf.report(fits, tmp_path / "a.md", per={"w": 1})
    *_, header, _, first, _ = markdown_rows(path)
    assert header == ["Variable", "Contrast", "Spread"] and "### Sigma ratio" in path.read_text()
    ratio = np.exp(fits["Spread"].params["sigma: w"])
    assert float(first[2].split()[0]) == pytest.approx(ratio, abs=0.01)


def test_bad_models_and_options_are_refused(fits, tmp_path):
    for given, options, message in [
        (fits["Crude"], {}, "fit.report"),
        ({}, {}, "from 1 to 8"),
        (fits, {"at": {"zz": 1}}, "Did you mean 'z'"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            sf.report(given, tmp_path / "a.md", **options)
    assert not list(tmp_path.iterdir())


def test_eight_models_fit_the_width_of_a_latex_page(tmp_path):
    fit = sf.gam("wage ~ age + education", sf.datasets.load("wage"))
    fits = {f"A long name for model {n}": fit for n in range(8)}
    text = sf.report(fits, tmp_path / "models.tex").read_text()
    columns = re.search(r"begin.tabular.\{(.*)\}", text)[1]
    shares = [float(share) for share in re.findall(r"[LR]\{([\d.]+)\}", columns)]
    assert columns.count("R") == 8 and sum(shares) < 0.86  # the rest is between the columns
