"""Add to the samples of the present format, which is released: every later release must open them.

    python tests/saved/write.py

It adds the samples that are missing, with their answers and checksums, and lists new kinds and
entries in records.json. It refuses to change or remove what is listed already.
"""

import hashlib
import json
import re
import warnings
from pathlib import Path

from samples import FITS, FURTHER_FITS, answers_of, table

from splinefit.storage.archive import FORMAT
from splinefit.storage.kinds import KINDS

HERE = Path(__file__).parent


def layout():
    """Each kind of record, with what its entries hold."""
    return {
        name: {key: entry.words for key, entry in KINDS[name].entries.items()}
        for name in sorted(KINDS)
    }


def broken_promises(released, present):
    """The kinds and entries that a file of the `released` layout could no longer be read with."""

    def choices(words):
        return set(re.split(r" or |[()]|(?<=^optional) ", words))

    broken = [kind for kind in released if kind not in present]
    for kind in released.keys() & present.keys():
        old, new = released[kind], present[kind]
        lost = [key for key in old if not choices(old[key]) <= choices(new.get(key, "(gone)"))]
        needed = [key for key in new.keys() - old.keys() if not new[key].startswith("optional")]
        broken += [f"{key} in {kind}" for key in lost + needed]
    return broken


def checksums(folder):
    """Of each sample together with its answers, and of the rows that these are about."""
    values, new = read_lines(folder / "values.json"), (folder / "new.csv").read_text()
    return {
        path.stem: hashlib.sha256(
            path.read_bytes() + json.dumps([new, values.get(path.stem)]).encode()
        ).hexdigest()[:16]
        for path in sorted(folder.glob("*.splinefit"))
    }


def changed_samples(folder):
    present = checksums(folder)
    released = read_lines(folder / "checksums.json")
    return [name for name, checksum in released.items() if present.get(name) != checksum]


def read_lines(path):
    return json.loads(path.read_text()) if path.exists() else {}


def write_lines(path, content):
    lines = (f"{json.dumps(key)}: {json.dumps(own)}" for key, own in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder=HERE / f"format_{FORMAT}"):
    data, values = table(), read_lines(folder / "values.json")
    new = data.iloc[1::10]
    if not folder.exists():
        folder.mkdir()
        new.to_csv(folder / "new.csv", index=False)
    released = read_lines(folder / "records.json")
    if broken := broken_promises(released, layout()) + changed_samples(folder):
        raise SystemExit(f"These are released, and may not change or go: {', '.join(broken)}.")
    for name, make in (FITS | FURTHER_FITS).items():
        if not (path := folder / f"{name}.splinefit").exists():
            with warnings.catch_warnings(action="ignore"):
                fit, rows = make(data), name.endswith("with_rows")
                values[name] = answers_of(fit, new, rows=rows)
            fit.save(path, rows=rows)
    write_lines(folder / "values.json", values)
    write_lines(folder / "records.json", layout())
    write_lines(folder / "checksums.json", checksums(folder))


if __name__ == "__main__":
    main()
