"""Run the code of the manual's pages. As a command, redraw their figures and outputs.

    python tests/pages.py [PAGE ...]

A page's ``python`` blocks run in order, in one namespace and in an empty folder. A ``text`` block
straight after one shows what it printed, and an image straight after either shows its figure.
"""

import contextlib
import io
import re
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n*^```text\n(?P<output>.*?)^```\n)?"
    r"(?:\n*^!\[[^\]]*\]\((?P<figure>[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Run:
    names: dict = field(default_factory=lambda: {"__name__": "__main__"})
    outputs: list = field(default_factory=list)
    """Pairs of what the page shows and what its code printed."""
    text: str = ""


def run_page(page, *, redraw=False):
    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    run = Run()

    def run_example(match):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = lambda text, kind, *_: print(f"{kind.__name__}: {text}")
            exec(compile(match["code"], str(page), "exec"), run.names)
        if match["figure"]:
            assert plt.get_fignums(), f"{page.name}: no figure was drawn for {match['figure']}"
            if redraw:
                (page.parent / match["figure"]).parent.mkdir(exist_ok=True)
                plt.savefig(page.parent / match["figure"], dpi=90, metadata={"Software": None})
        plt.close("all")
        if match["output"] is None:
            return match[0]
        output = "".join(line.rstrip() + "\n" for line in printed.getvalue().splitlines())
        run.outputs.append((match["output"], output))
        start, end = (position - match.start() for position in match.span("output"))
        return match[0][:start] + output + match[0][end:]

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run.text = _EXAMPLE.sub(run_example, page.read_text(encoding="utf-8"))
    return run


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        page.write_text(run_page(page, redraw=True).text, encoding="utf-8")
