import base64
import errno
import importlib.metadata
import itertools
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from xml.etree import ElementTree

import markdown
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import splinefit as sf
from splinefit.reports.escaping import as_latex, as_markdown

LEVELS = ["<script>alert(1)</script>", "$5_a% & b|c", "back\\slash\nline", "年齢"]


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g_$": rng.choice(LEVELS, 80), "y%": rng.normal(size=80)})
    return sf.gam("`y%` ~ `g_$`", data)


@pytest.fixture(scope="module")
def bare(reloaded):
    return reloaded(sf.gam("mpg ~ s(weight)", sf.datasets.load("auto")))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_html_is_one_page_in_which_names_stay_text(fit, tmp_path):
    open_figures = plt.get_fignums()
    page = Page(fit.report(tmp_path / "a.html", title="<i>Trial</i>"))
    assert [path.name for path in tmp_path.iterdir()] == ["a.html"]
    assert plt.get_fignums() == open_figures
    assert not page.tags & {"script", "link", "i"}
    for text in (
        *LEVELS,
        "<i>Trial</i>",
        fit.effects().attrs["methods"],
        f"numpy {np.__version__}",
    ):
        assert text.replace("\n", "\\n") in page.text
    prefix = "data:image/svg+xml;base64,"
    forest, terms, _ = (
        ElementTree.fromstring(base64.b64decode(s.removeprefix(prefix))) for s in page.links
    )
    assert all("年齢" in "".join(figure.itertext()) for figure in (forest, terms))


def test_markdown_keeps_its_tables_whole(fit, tmp_path):
    text = fit.report(tmp_path / "a.md").read_text(encoding="utf-8")
    assert "<" not in text and r"\` ~ \`" in text
    for table in (block for block in text.split("\n\n") if block.startswith("|")):
        assert len({line.count("|") for line in table.splitlines()}) == 1
    assert "(a-residuals.svg)" in text and (tmp_path / "a-residuals.svg").is_file()


RENDERERS = [
    markdown.Markdown(extensions=["tables"]).convert,
    MarkdownIt().enable(["table", "strikethrough"]).render,
]
MARKS = [*"\\`*_{}[]()<>#+-.!|$~^@:&=\"' a1", "~~", " ~ ", "    ", "&amp;", "http://", "www."]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(MARKS), min_size=1, max_size=6).map("".join))
@example("y ~ x^2 + ~~a~~ $b$ @c http://d | e")
@example("1.")
@example("    a ")
def test_text_stays_text_in_each_markdown(text):
    places = {"@": "p", "# @": "h1", "- @": "ul/li", "| a |\n|---|\n| @ |": "table/tbody/tr/td"}
    for render, (source, place) in itertools.product(RENDERERS, places.items()):
        page = ElementTree.fromstring(f"<a>{render(source.replace('@', as_markdown(text)))}</a>")
        assert [(element.text, len(element)) for element in page.findall(place)] == [(text, 0)]


def test_latex_escapes_names_and_warns_of_letters_that_figures_lack(fit, tmp_path):
    with pytest.warns(sf.FitWarning, match="font"), plt.rc_context({"font.family": "DejaVu Sans"}):
        text = fit.report(tmp_path / "a b%.tex").read_text(encoding="utf-8")
    assert r"a\% \& b\textbar{}c" in text and r"back\textbackslash{}slash" in text
    assert r"\standin{年}{5E74}" in text and r"\fitted{a-b-terms1.pdf}" in text
    assert (tmp_path / "a-b-terms1.pdf").read_bytes().startswith(b"%PDF")


def test_escapes():
    assert as_latex(r"\input{x}--[1]") == r"\textbackslash{}input\{x\}-{}-{[}1{]}"
    assert as_latex("-1.5 to -0.2") == "$-$1.5 to $-$0.2"
    assert as_markdown("1. [a](b) `c`") == r"1\. \[a\](b) \`c\`"
    assert as_markdown("- a") == r"\- a" and as_markdown("-1.5") == "-1.5"


def test_a_report_replaces_only_its_own_figures(bare, tmp_path):
    (tmp_path / "a-terms1.svg").write_text("mine")
    first = bare.report(tmp_path / "a.md").read_bytes()
    assert bare.report(tmp_path / "a.md").read_bytes() == first
    bare.report(tmp_path / "a!.md")
    assert (tmp_path / "a-terms1.svg").read_text() == "mine"
    assert len(list(tmp_path.glob("*.svg"))) == 5


def test_a_report_without_rows_says_what_it_leaves_out(bare, tmp_path):
    page = Page(bare.report(str(tmp_path / "a.HTML")))
    assert "left out, as the model was saved without its rows" in page.text
    assert len(page.links) == 2  # the curve of contrasts, and the term


@pytest.mark.parametrize("name", ["a.pdf", "a", "missing/a.html"])
def test_a_bad_path_is_refused(fit, tmp_path, name):
    with pytest.raises(sf.SplinefitError):
        fit.report(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_threads_leave_the_settings_of_the_process_alone(bare, tmp_path):
    alone = bare.report(tmp_path / "a.html").read_bytes()
    before = dict(plt.rcParams), list(warnings.filters), plt.get_fignums(), plt.isinteractive()
    with ThreadPoolExecutor(4) as pool:
        reports = [pool.submit(bare.report, tmp_path / "a.html") for _ in range(4)]
        plots = [pool.submit(bare.plot) for _ in range(4)]
    assert [report.result().read_bytes() for report in reports] == [alone] * 4
    assert len({plot.result().number for plot in plots}) == 4
    for plot in plots:
        plt.close(plot.result())
    assert (dict(plt.rcParams), warnings.filters, plt.get_fignums(), plt.isinteractive()) == before


def test_a_checkout_that_is_not_installed_knows_its_version(bare, tmp_path, monkeypatch):
    find = importlib.metadata.distribution
    monkeypatch.setattr(
        importlib.metadata, "distribution", lambda name: find(name.replace("splinefit", "absent"))
    )
    assert Page(bare.report(tmp_path / "a.html")).text.count(f"splinefit {sf.__version__}") == 2


@pytest.mark.parametrize(
    ("name", "step", "n_successes"),
    [("a.html", "fsync", 0), ("a.tex", "fsync", 1), ("a.md", "replace", 1), ("b.md", "replace", 1)],
)
def test_a_failure_leaves_the_folder_as_it_was(
    bare, tmp_path, monkeypatch, name, step, n_successes
):
    bare.report(tmp_path / name.replace("b", "a"), level=0.5)
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    calls, works = itertools.count(), getattr(os, step)

    def fails_once(*arguments):
        if next(calls) == n_successes:
            raise OSError(errno.ENOSPC, "The disk is full")
        return works(*arguments)

    monkeypatch.setattr(os, step, fails_once)
    with pytest.raises(OSError, match="full"):
        bare.report(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_a_report_keeps_its_link_and_its_permissions(bare, tmp_path):
    file, link = tmp_path / "file.html", tmp_path / "link.html"
    file.touch(mode=0o600)
    link.symlink_to(file)
    bare.report(link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600 and file.stat().st_size
