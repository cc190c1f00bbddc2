"""Write the samples of the present format, which every later release must open.

    python tests/saved/write.py

It adds those that are missing, and lists the kinds of record in records.json.
Samples that exist are never replaced. Until a format is released, delete its folder to redo them.
"""

import json
import warnings
from pathlib import Path

from samples import FITS, table, values_of

from splinefit.storage.archive import FORMAT
from splinefit.storage.kinds import KINDS

HERE = Path(__file__).parent


def layout():
    """Each kind of record, with what its entries hold."""
    return {
        name: {key: entry.words for key, entry in KINDS[name].entries.items()}
        for name in sorted(KINDS)
    }


def write_lines(path, content):
    lines = (f"{json.dumps(key)}: {json.dumps(own)}" for key, own in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder=HERE / f"format_{FORMAT}"):
    folder.mkdir(exist_ok=True)
    listed = folder / "values.json"
    data, values = table(), json.loads(listed.read_text()) if listed.exists() else {}
    new = data.iloc[1::10]
    for name, make in FITS.items():
        if not (path := folder / f"{name}.splinefit").exists():
            with warnings.catch_warnings(action="ignore"):
                fit, rows = make(data), name.endswith("with_rows")
            fit.save(path, rows=rows)
            values[name] = values_of(fit, new, rows=rows)
    if not listed.exists():
        new.to_csv(folder / "new.csv", index=False)
    write_lines(listed, values)
    write_lines(folder / "records.json", layout())


if __name__ == "__main__":
    main()
