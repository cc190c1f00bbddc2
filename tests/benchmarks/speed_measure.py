"""Measure one Python package on one job, in a process of its own: `speed_measure.py FOLDER NAME`.

The folder holds job.json and each column as doubles. NAME.json is rewritten after each step, so
that a run which is stopped at the time limit leaves what it had measured. Memory is read from
Linux's /proc.
"""

import ctypes
import gc
import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import speed_packages


def read_data(folder, job):
    columns = {name: np.fromfile(folder / f"{name}.bin") for name in job["stored"]}
    factors = {name: pd.Categorical(columns[name].astype(int)) for name in job["factors"]}
    return pd.DataFrame(columns | factors)


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(work, *arguments):
    """Its result, its seconds, and the most memory that it added."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, started = resident_bytes("VmRSS"), time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - started, resident_bytes("VmHWM") - before


def seconds_of(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def main(folder, name):
    job, found = json.loads((folder / "job.json").read_text()), {}

    def record(**figures):
        found.update(figures)
        (folder / f"{name}.json").write_text(json.dumps(found))

    try:
        fit, predict = getattr(speed_packages, name)(job)
    except ModuleNotFoundError:
        record(failure="not installed")
        return
    data = read_data(folder, job)
    if job["is_script"]:
        fit(data)
        return
    fitted, seconds, memory = measured(fit, data)
    record(first=seconds, memory=memory)
    estimate, std_error = predict(fitted, data.head(job["compared"]))
    record(estimate=np.ravel(estimate).tolist())
    if std_error is not None:
        record(std_error=list(std_error))
    # The first calls' memory includes whatever the package imports and compiles on demand.
    for _ in range(job["repeats"]):
        fitted = None
        fitted, seconds, memory = measured(fit, data)
        warm = min(seconds, found.get("warm", seconds))
        record(warm=warm, memory=memory, process=resident_bytes("VmHWM"))
        if seconds > job["repeated_below"]:
            break
    if job["grows"] and name == "splinefit":
        fewer = read_data(folder / "tenth", json.loads((folder / "tenth/job.json").read_text()))
        record(tenth=min(seconds_of(fit, fewer) for _ in range(job["repeats"])))
    if job["with_bands"] and name == "splinefit":
        fitted.predictions(data)
        _, seconds, memory = measured(fitted.predictions, data)
        record(bands_seconds=seconds, bands_memory=memory)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
