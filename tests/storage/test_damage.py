"""A file that is damaged, foreign, too new or too large is refused, and nothing in it runs."""

import io
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import splinefit as sf

SAVED = Path(__file__).parents[1] / "saved"
sys.path.insert(0, str(SAVED))
from fuzz import attempt, pack, unpack  # noqa: E402
from samples import CONTEXT  # noqa: E402


def sample(name, version=2):
    return SAVED / f"format_{version}/{name}.splinefit"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.splinefit"


def assert_refused(path, message):
    with pytest.raises(sf.SplinefitError, match=message) as caught:
        sf.load(path, context=CONTEXT)
    assert path.name in str(caught.value)


def first(document, kind):
    return next(record for record in document["records"] if record["is"] == kind)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_files(path):
    for content in (b"", b"x,y\n1,2\n", b'{"format": 1}'):
        path.write_bytes(content)
        assert_refused(path, "not a splinefit model")
    with path.open("wb") as file:
        np.savez(file, x=np.ones(3))
    assert_refused(path, "not a splinefit model")


def test_pickles_are_never_opened(path, tmp_path):
    trap = Trap(tmp_path / "sprung")
    path.write_bytes(pickle.dumps(trap))
    assert_refused(path, "not a splinefit model")
    document, arrays = unpack(sample("gamma"))
    pack(path, document, [np.array([trap]), *arrays[1:]])
    assert_refused(path, "an array's type")
    assert not trap.path.exists()


def test_a_truncated_file(path):
    whole = sample("gamma").read_bytes()
    for size in [*range(4, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:size])
        assert_refused(path, "damaged or incomplete")


def test_an_edit_breaks_the_checksum(path):
    with zipfile.ZipFile(sample("gamma")) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"link":"inverse"', b'"link":"log"'))
    assert_refused(path, "checksum")


def test_a_newer_format(path):
    pack(path, {"format": 99, "anything": "else"}, [b"not an array"])
    assert_refused(path, "format 99, from a newer splinefit.*Upgrade")


def in_formats(both, first, second):
    """Cases that have the same names in both formats, and those of each."""
    return [(1, *case) for case in both + first] + [(2, *case) for case in both + second]


@pytest.mark.parametrize(
    ("version", "name", "kind", "field", "value", "message"),
    in_formats(
        [
            ("gamma", "name", "is", "this.s", "unknown kind 'this.s'"),
            ("gamma", "name", "__class__", "x", "unknown entry '__class__' in its name"),
            ("gamma", "name", "name", 3, "the type of name"),
            ("gamma", "name", "name", None, "the type of name"),
            ("gamma", "gam", "response", {"record": 0}, "the type of response"),
            ("gamma", "gam", "design", {"record": -1}, "does not hold"),
            ("own_code", "own function", "name", "eval", "your own function or family 'eval'"),
            ("own_code", "context call", "function", "eval", "the type of function"),
            ("expressions", "dates", "time_zone", "dateutil/zone", "time zone"),
            ("expressions", "dates", "time_zone", "Mars/Olympus", "not known on this machine"),
            ("local", "local trend part", "degree", 10**6, "local regression"),
            ("loess_with_rows", "range index", "stop", 10**15, "length of the index"),
            ("loess_with_rows", "table", "n_rows", 10**15, "length of a table"),
        ],
        [
            ("gamma", "gam", "design", {"record": 0}, "damaged"),
            ("gamma", "gam", "kept_profiles", None, "marginals"),
            ("gamma", "goodness", "scale", -1, "the scale"),
            ("gamma", "block", "kind", "other", "the type of kind"),
            ("local", "estimate", "remainders", [], "the type of nonparametric"),
            ("surface", "thin plate surface", "order", 10**9, "order of a thin plate"),
        ],
        [
            ("gamma", "gam", "design", {"record": 0}, "the type of design"),
            ("gamma", "gam", "marginals", None, "marginals"),
            ("gamma", "fit statistics", "scale", -1, "the scale"),
            ("gamma", "family likelihood", "link", "logit", "the link"),
            ("gamma", "parametric term", "is", "later term", "newer splinefit.*Upgrade"),
            ("gamma", "parametric term", "later", 1, "newer splinefit.*Upgrade"),
            ("smooths", "smooth term", "source", "z", "the sources of the terms"),
            ("random", "labels", "levels", [1, 1, 2], "the levels of a factor"),
            ("gamma", "predictor", "parameter", "sigma", "the linear predictors"),
            ("surface", "thin plate basis", "order", 10**9, "order of a thin plate"),
        ],
    ),
)
def test_a_wrong_value(version, name, kind, field, value, message, path):
    document, arrays = unpack(sample(name, version))
    first(document, kind)[field] = value
    pack(path, document, arrays)
    assert_refused(path, message)
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("version", "name", "kind", "field", "change", "message"),
    in_formats(
        [
            ("smooths", "piecewise basis", "first", lambda a: a + 1, "positions"),
            ("smooths", "piecewise basis", "first", lambda a: a - 1, "positions"),
            ("smooths", "piecewise basis", "origins", lambda a: a[1:], "the shape of"),
            ("smooths", "piecewise basis", "breaks", lambda a: a[1:], "shape of origins"),
            ("smooths", "piecewise basis", "breaks", lambda a: a[::-1], "breaks"),
            ("smooths", "piecewise basis", "polynomials", lambda a: a[1:], "shape of polynomials"),
            ("random", "indicators part", "chosen", lambda a: a + 1, "levels"),
            ("loess", "loess curve", "totals", lambda a: a[1:], "shape of totals"),
            ("loess", "loess points", "counts", lambda a: a * 10**9, "rows behind a loess"),
            ("gam_with_rows", "labels", "codes", lambda a: a + 1, "codes"),
        ],
        [
            ("smooths", "estimate", "coefficients", lambda a: a[1:], "the shape of"),
            ("smooths", "inverse matrix", "root", lambda a: a * np.nan, "values of root"),
            ("smooths", "estimate", "edf", lambda a: a + np.inf, "values of edf"),
            ("smooths", "estimate", "edf", lambda a: a * 1e300, "the edf"),
            ("smooths", "estimate", "active", lambda a: ~a, "shape of root"),
            ("many_groups", "inverse matrix", "tail", lambda a: -a, "values of group_roots"),
            ("local", "wobble", "weights", lambda a: a[1:], "the shape of"),
        ],
        [
            ("smooths", "posterior", "coefficients", lambda a: a[1:], "the shape of"),
            ("smooths", "covariance", "root", lambda a: a * np.nan, "values of root"),
            ("smooths", "covariance", "root", lambda a: a[1:], "shape of root"),
            ("smooths", "posterior", "edf", lambda a: a + np.inf, "values of edf"),
            ("smooths", "posterior", "edf", lambda a: a * 1e300, "the edf"),
            ("smooths", "posterior", "active", lambda a: ~a, "shape of root"),
            ("smooths", "diagonal penalty", "roughness", lambda a: a[:, 1:], "size of a penalty"),
            ("smooths", "diagonal penalty", "roughness", lambda a: -a, "a penalty"),
            ("many_groups", "diagonal penalty", "roughness", lambda a: 0 * a, "random effects"),
            ("many_groups", "information", "blocks", lambda a: a[1:], "shape of blocks"),
            ("many_groups", "covariance", "group_roots", lambda a: a[1:], "the shape of"),
            ("local", "local noise", "weights", lambda a: a[1:], "the shape of"),
            ("local", "nonparametric fit", "error_root", lambda a: a[:, 1:], "shape of root"),
        ],
    ),
)
def test_arrays_that_would_lead_a_loop_astray(version, name, kind, field, change, message, path):
    document, arrays = unpack(sample(name, version))
    record = first(document, kind)
    arrays.append(change(arrays[record[field]["array"]]))
    record[field] = {"array": len(arrays) - 1}
    pack(path, document, arrays)
    assert_refused(path, message)


def test_one_array_that_serves_very_many_penalties(path):
    document, arrays = unpack(sample("smooths", 1))
    first(document, "penalty")["roughness"] = {"array": len(arrays)}
    block = next(record for record in document["records"] if record.get("penalties"))
    block["penalties"] *= 2_000
    pack(path, document, [*arrays, np.ones(100_000)])
    assert_refused(path, "penalized coefficients, which is past the limit")


@pytest.mark.parametrize("shape", [(10**12,), (0, 10**12), (-1, 0)])
def test_an_array_that_declares_more_than_it_holds(shape, path):
    header = io.BytesIO()
    declared = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, declared)
    pack(path, unpack(sample("gamma"))[0], [header.getvalue()])
    assert_refused(path, "an array's s")


def test_a_small_file_that_unpacks_to_a_large_one(path):
    document, arrays = unpack(sample("gamma"))
    pack(path, document, [*arrays, np.zeros(2_100_000)], zipfile.ZIP_DEFLATED)
    assert_refused(path, "bytes when unpacked, which is past the limit of 16,000,000")


def test_a_large_model_is_within_that_limit(path):
    x = np.resize([0.0, 1.0, 2.0, 3.0], 1_100_000)
    fit = sf.gam("y ~ x", {"x": x, "y": x**2})
    fit.save(path, rows=True)
    assert path.stat().st_size > 16_000_000
    assert sf.load(path).residuals().equals(fit.residuals())


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_DOCUMENT_BYTES", "MOST_ARRAYS"])
def test_writing_and_reading_have_the_same_limits(limit, path, monkeypatch):
    fit = sf.load(sample("gamma"))
    fit.save(path)
    monkeypatch.setattr(f"splinefit.storage.archive.{limit}", 5)
    assert_refused(path, "past the limit of 5")
    with pytest.raises(sf.SplinefitError, match=r"cannot be saved.*past the limit of 5"):
        fit.save(path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("uses", "message"), [(1, "levels of nesting"), (2, "records, which")])
def test_expressions_that_are_too_deep_or_that_double_at_each_step(version, uses, message, path):
    call = {"is": "call", "function": "+", "options": [], "label": ""}
    calls = [call | {"arguments": [{"record": n}] * uses} for n in range(300)]
    pack(path, {"format": version, "records": [{"is": "name", "name": "x"}, *calls]}, [])
    assert_refused(path, message)


@pytest.mark.parametrize(("depth", "message"), [(300, "levels of nesting"), (10**6, "damaged")])
def test_json_that_is_too_deep(depth, message, path):
    value = b"[" * depth + b"]" * depth
    pack(path, b'{"format": 1, "records": [{"is": "constant", "value": ' + value + b"}]}", [])
    assert_refused(path, message)


def test_random_damage_raises_nothing_else(path):
    loaded = [attempt(path, seed) is not None for seed in range(300)]
    assert 0 < sum(loaded) < 100  # a changed number, under a right checksum, is just another model
