import re

import pytest
from pages import PAGES, ROOT

import splinefit as sf

WITH_CODE = [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", [str(page.relative_to(ROOT)) for page in WITH_CODE])
def test_a_page_runs_and_shows_what_it_prints(page, path):
    for shown, printed in page(path).outputs:
        assert printed == shown


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^::: splinefit\.(\w+)", text, re.MULTILINE))
    assert listed == {name for name in sf.__all__ if name != "__version__"} | {"sklearn"}
