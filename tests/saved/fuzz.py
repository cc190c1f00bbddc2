"""Damage the sample files at random. Loading one may raise a SplinefitError and nothing else.

python tests/saved/fuzz.py SECONDS [SEED]
"""

import hashlib
import io
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
from samples import CONTEXT, table

import splinefit as sf

SAMPLES = sorted(Path(__file__).parent.glob("format_*/*.splinefit"))
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**9, 10**30, -0.5, 1e308, "", "os.system", [], [[]], {}]
ODD_VALUES += [{"float": "nan"}, {"float": "inf"}, {"mapping": {}}, {"date": "x"}]


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in names]
        return json.loads(archive.read("model.json")), arrays


def pack(path, document, arrays, method=zipfile.ZIP_STORED):
    """A file with the right checksum. Anything given as bytes goes in as it is."""
    members = {"model.json": document}
    if not isinstance(document, bytes):
        members["model.json"] = json.dumps(document).encode()
    for number, array in enumerate(arrays):
        stream = io.BytesIO()
        stream.write(array) if isinstance(array, bytes) else np.save(stream, array)
        members[f"arrays/{number}.npy"] = stream.getvalue()
    members["checksum"] = hashlib.sha256(b"".join(members.values())).hexdigest()
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def damage_bytes(source, path, rng):
    content = bytearray(source.read_bytes())
    for _ in range(rng.choice([1, 1, 5])):
        start = rng.randrange(len(content))
        content[start : start + rng.choice([1, 1, 1, 8])] = rng.randbytes(rng.choice([0, 1, 1, 1]))
    path.write_bytes(content)


def damage_value(source, path, rng):
    document, arrays = unpack(source)
    places = list(_places(document))
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if rng.random() < 0.15:
        del holder[key]
    elif type(holder[key]) is int and rng.random() < 0.5:
        holder[key] = rng.randrange(2 * abs(holder[key]) + 2)
    else:
        holder[key] = json.loads(json.dumps(rng.choice([other[other_key], rng.choice(ODD_VALUES)])))
    pack(path, document, arrays)


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)


def damage_array(source, path, rng):
    document, arrays = unpack(source)
    old = arrays[number := rng.randrange(len(arrays))]
    changed = old.copy()
    if old.size:
        odd = [np.nan, np.inf, 1e300] if old.dtype.kind == "f" else [100, 10**9]
        changed.flat[rng.randrange(old.size)] = np.array(rng.choice([-2, 0, *odd])).astype(
            old.dtype
        )
    reshaped = [old[1:], old[..., 1:], old[:0], old.T, old[None], np.concatenate([old, old])]
    arrays[number] = rng.choice([changed, rng.choice([*reshaped, old > 0, rng.choice(arrays)])])
    pack(path, document, arrays)


def attempt(path, seed):
    """The fit from a damaged file, or None if that is refused."""
    rng = random.Random(seed)
    damage = rng.choice([damage_bytes, damage_value, damage_value, damage_array])
    damage(rng.choice(SAMPLES), path, rng)
    try:
        return sf.load(path, context=CONTEXT)
    except sf.SplinefitError:
        return None


USES = (
    lambda fit, data: fit.predict(data),
    lambda fit, data: str(fit.summary()),
    lambda fit, data: fit.predictions(data, interval="prediction", weights=1),
    lambda fit, data: fit.predictions(data, band="simultaneous"),
    lambda fit, data: fit.residuals(),
)
USES_OF_GAMS = (
    lambda fit, data: (fit.params, fit.bse, fit.edf, fit.lam, fit.glance(), fit.group_effects()),
    lambda fit, data: fit.curve("x", [0.2, 0.5]),
    lambda fit, data: fit.survival(data, [1]),
)


def failure_in_use(fit, data):
    """The first error that is no SplinefitError."""
    for use in USES + USES_OF_GAMS * isinstance(fit, sf.Fit):
        try:
            with warnings.catch_warnings(action="ignore"):
                use(fit, data)
        except sf.SplinefitError:
            pass
        except Exception as error:
            return error
    return None


def main(seconds, seed=0):
    """Files that do load are used too, to show where a check may be missing."""
    sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
    from caps import cap_memory, capped

    cap_memory()
    outcomes, data = Counter(), table()
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < seconds:
            with warnings.catch_warnings(action="error"), capped(10):
                fit = attempt(Path(folder, "model"), seed := seed + 1)
                outcomes["refused" if fit is None else "loaded"] += 1
                if error := fit and failure_in_use(fit, data[:12]):
                    outcomes["loaded, then failed"] += 1
                    last = traceback.extract_tb(error.__traceback__)
                    ours = [own for own in last if "splinefit/" in own.filename][-1]
                    print(seed, Path(ours.filename).name, ours.lineno, repr(error)[:99], flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
