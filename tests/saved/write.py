"""Write the samples of the present format, which every later release must open.

    python tests/saved/write.py

Samples that exist are never replaced. Until a format is released, delete its folder to redo them.
"""

import json
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from samples import FITS, table, values_of

from splinefit.storage.annotations import field_types, origin_and_arguments
from splinefit.storage.migrations import current_format
from splinefit.storage.records import NAMES, RECORDS

HERE = Path(__file__).parent


def layout():
    """Each record's fields and their types, in words that no move of a class changes."""
    return {
        name: {field: _described(hint) for field, hint in field_types(kind).items()}
        for name, kind in RECORDS.items()
    }


def _described(hint):
    origin, arguments = origin_and_arguments(hint)
    if "ndarray" in str(origin):
        return re.search("floating|integer|bool", str(arguments[1]))[0] + " array"
    if origin is Callable:
        return "function"
    inner = [_described(argument) for argument in arguments]
    if "Union" in str(origin):
        return " | ".join(sorted(inner))
    name = getattr(origin, "__forward_arg__", None) or getattr(origin, "__name__", str(origin))
    return NAMES.get(origin, name) + (f"[{', '.join(inner)}]" if inner else "")


def main():
    folder = HERE / f"format_{current_format()}"
    if folder.exists():
        sys.exit(f"{folder} exists. A released format never changes: add a migration instead.")
    data, values = table(), {}
    with warnings.catch_warnings(action="ignore"):
        fits = {name: make(data) for name, make in FITS.items()}
    folder.mkdir()
    new = data.iloc[1::10]
    for name, fit in fits.items():
        rows = name.endswith("with_rows")
        fit.save(folder / f"{name}.splinefit", rows=rows)
        values[name] = values_of(fit, new, rows=rows)
    new.to_csv(folder / "new.csv", index=False)
    for name, content in {"values": values, "records": layout()}.items():
        lines = (f"{json.dumps(key)}: {json.dumps(own)}" for key, own in content.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
