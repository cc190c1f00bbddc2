"""The formats stand apart from the live classes."""

import ast
import dataclasses
import json
import shutil
import sys
from pathlib import Path

import pytest

import splinefit as sf
from splinefit.formula.evaluation import ROW_FUNCTIONS
from splinefit.storage import entries, format_1
from splinefit.storage.kinds import KINDS

SAVED = Path(__file__).parents[1] / "saved"
sys.path.insert(0, str(SAVED))
from fuzz import unpack  # noqa: E402
from samples import CONTEXT, FITS, FURTHER_FITS  # noqa: E402
from write import broken_promises, checksums, layout, main, read_lines, write_lines  # noqa: E402


def sample(name, version=2):
    return SAVED / f"format_{version}/{name}.splinefit"


def redeclare(monkeypatch, name, live, **changed):
    kind = dataclasses.replace(KINDS[name], live=live, entries={**KINDS[name].entries, **changed})
    monkeypatch.setitem(KINDS, name, kind)


@dataclasses.dataclass(frozen=True)
class LaterMove:
    """A step of the stepwise search, with `score` renamed and a field gained."""

    action: str
    term: str
    edf: float
    deviance: float
    criterion: float
    p_value: float | None = None


def test_the_kinds_keep_their_entries():
    pinned = json.loads((SAVED / "format_2/records.json").read_text())
    assert layout() == pinned, "See 'Changing what is saved' in docs/contributing.md."


@pytest.mark.parametrize("version", [1, 2])
def test_no_sample_or_answer_has_changed_or_gone(version):
    folder = SAVED / f"format_{version}"
    assert checksums(folder) == read_lines(folder / "checksums.json")


def test_every_kind_entry_and_function_has_a_sample():
    def owner(kind):
        """All terms have the same entries, and so do all indexes, but for a few of their own."""
        return word if (word := kind.split()[-1]) in ("term", "index") else kind

    records = [
        own for path in SAVED.glob("format_2/*.splinefit") for own in unpack(path)[0]["records"]
    ]
    assert {record["is"] for record in records} == KINDS.keys()
    used = {(owner(record["is"]), key) for record in records for key in record}
    assert not {(owner(name), key) for name in KINDS for key in KINDS[name].entries} - used
    called = {record["function"] for record in records if record["is"] == "call"}
    assert not ROW_FUNCTIONS.keys() - called


@pytest.mark.parametrize(
    ("later", "broken"),
    [
        ({"n": "optional whole number = 1", "x": "optional text or flag", "y": "optional flag"}, 0),
        ({"n": "optional whole number = 2", "x": "text"}, 1),
        ({"n": "optional whole number = 1", "x": "flag"}, 1),
        ({"n": "optional whole number = 1", "y": "text"}, 2),
        (None, 1),
    ],
)
def test_a_released_kind_can_only_widen(later, broken):
    released = {"kind": {"n": "optional whole number = 1", "x": "text"}}
    assert len(broken_promises(released, {"kind": later} if later else {})) == broken


@pytest.mark.parametrize("version", [1, 2])
def test_a_live_class_can_gain_and_rename_a_field(version, tmp_path, monkeypatch):
    before, after, pinned = tmp_path / "before", tmp_path / "after", layout()
    fit = sf.load(sample("stepwise", version))
    fit.save(before)
    redeclare(monkeypatch, "move", LaterMove, score=entries.NUMBER.held_as("criterion"))
    later = sf.load(sample("stepwise", version))
    assert [move.criterion for move in later._model.path] == [own.score for own in fit._model.path]
    later.save(after)
    assert after.read_bytes() == before.read_bytes()
    assert layout() == pinned


@pytest.mark.parametrize("version", [1, 2])
def test_an_optional_entry_needs_no_new_format(version, tmp_path, monkeypatch):
    unused, used = tmp_path / "unused", tmp_path / "used"
    score, p_value = entries.NUMBER.held_as("criterion"), entries.optional(entries.NUMBER)
    with monkeypatch.context() as later_release:
        redeclare(later_release, "move", LaterMove, score=score, p_value=p_value)
        fit = sf.load(sample("stepwise", version))
        fit.save(unused)
        object.__setattr__(fit._model.path[0], "p_value", 0.25)
        fit.save(used)
        assert sf.load(used)._model.path[0].p_value == 0.25
    assert sf.load(unused).formula == fit.formula
    with pytest.raises(sf.SplinefitError, match=r"unknown entry 'p_value'.*Upgrade"):
        sf.load(used)


def test_the_reader_of_format_1_imports_no_model_class():
    nodes = ast.walk(ast.parse(Path(format_1.__file__).read_text(encoding="utf-8")))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    ours = {name for name in modules if name.startswith("splinefit")}
    assert ours == {"splinefit.storage.faults", "splinefit.storage.records"}


@pytest.mark.parametrize("old", sorted(SAVED.glob("format_1/*.splinefit")), ids=lambda p: p.stem)
def test_format_1_can_be_saved_again_as_format_2(old, tmp_path):
    fit, path = sf.load(old, context=CONTEXT), tmp_path / "model"
    fit.save(path, rows=old.stem.endswith("with_rows"))
    assert unpack(path)[0]["format"] == 2
    assert str(sf.load(path, context=CONTEXT).summary()) == str(fit.summary())


def test_new_samples_are_added_and_none_is_rewritten(tmp_path):
    folder = shutil.copytree(SAVED / "format_2", tmp_path / "samples")
    listed = read_lines(folder / "checksums.json")
    assert listed.keys() == (FITS | FURTHER_FITS).keys()
    (folder / "gamma.splinefit").unlink()
    with pytest.raises(SystemExit, match="may not change or go: gamma"):
        main(folder)
    del listed["gamma"]
    write_lines(folder / "checksums.json", listed)
    main(folder)
    assert sf.load(folder / "gamma.splinefit").family.name == "gamma"
    assert checksums(folder).items() >= listed.items()
