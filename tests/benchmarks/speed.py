"""Time splinefit and its peers on the same data, and print the tables of docs/performance.md.

    python tests/benchmarks/speed.py --rscript Rscript --peers-python peers/bin/python

R needs mgcv, lme4, survival and jsonlite.
The peers' Python needs pandas and any of pygam, whittaker and mssm.
Every run has a process of its own. It needs Linux, whose /proc gives the peak memory.
"""

import argparse
import compileall
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from speed_calls import call_times
from speed_jobs import IN_R, JOBS, OURS, PEERS, RHO, data_of
from speed_tables import report

import splinefit

HERE = Path(__file__).parent
ROWS_COMPARED = 500
REPEATED_BELOW = 10
"""Seconds. A slower fit gains nothing by being warm."""
IMPORTS = (
    "import splinefit",
    "from splinefit import gam",  # names are imported on first use, so this is what a fit pays
    "import pandas, scipy.linalg, formulaic",
)


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, jobs = parser.add_argument, [*JOBS, "import", "calls"]
    add("--jobs", nargs="+", choices=jobs, default=jobs)
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="give none to run splinefit alone")
    add("--rscript", default="Rscript", help="default: the one on PATH")
    add("--peers-python", default=sys.executable, help="default: this Python")
    add("--limit", type=float, default=120, help="seconds for each peer on each job (120)")
    add("--repeats", type=int, default=3, help="warm runs, of which the best counts (3)")
    add("--threads", type=int, default=2, help="for every package (2)")
    add("--scale", type=float, default=1, help="multiplies the rows, for a quick trial")
    add("--json", type=Path, help="also write every figure to this file")
    return parser.parse_args()


def data_from_r(job, options):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        subprocess.run([options.rscript, "-e", f"write.csv({job.data_in_r}, '{file.name}')"])
        data = pd.read_csv(file.name, usecols=[*job.columns, "y"])
    return data.astype(dict.fromkeys(job.columns, "category"))


def write_job(folder, job, options, share=1.0):
    folder.mkdir(exist_ok=True)
    data = data_from_r(job, options) if job.data_in_r else data_of(job, options.scale * share)
    factors = list(data.select_dtypes("category"))
    for name, column in data.items():
        values = column.cat.codes if name in factors else column
        values.to_numpy(dtype=float).tofile(folder / f"{name}.bin")
    described = asdict(job) | {
        "right_side": job.right_side,
        "stored": list(data),
        "predictors": job.columns,
        "factors": factors,
        "rows": len(data),
        "compared": ROWS_COMPARED,
        "repeats": options.repeats,
        "repeated_below": REPEATED_BELOW,
        "rho": RHO,
        "threads": options.threads,
    }
    (folder / "job.json").write_text(json.dumps(described))
    return {"rows": len(data), "data_bytes": 8 * data.size}


def run(package, folder, options):
    """What the package measured before it finished, failed or ran out of time."""
    if package in IN_R:
        command = [options.rscript, HERE / "speed.R"]
    else:
        python = sys.executable if package == OURS else options.peers_python
        command = [python, HERE / "speed_measure.py"]
    if not shutil.which(command[0]):
        return {"failure": "not installed"}
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(options.threads))
    child = subprocess.Popen(
        [*command, folder, package],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | limits,
        start_new_session=True,  # so that a peer's own workers can be stopped with it
    )
    outcome = {}
    try:
        _, errors = child.communicate(timeout=None if package == OURS else options.limit)
        if child.returncode:
            print(errors[-1500:], file=sys.stderr)
            outcome = {"failure": "failed"}
    except subprocess.TimeoutExpired:
        outcome = {"failure": f"stopped at {options.limit:g} s", "limit": options.limit}
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.communicate()
    written = folder / f"{package}.json"
    return outcome | (json.loads(written.read_text()) if written.exists() else {})


def run_script(package, folder, options):
    """The best time of the whole process, after one that fills the disk's caches."""
    times = []
    for _ in range(options.repeats + 1):
        started = time.perf_counter()
        if failure := run(package, folder, options):
            return failure
        times.append(time.perf_counter() - started)
    return {"warm": min(times[1:])}


def run_job(name, options):
    job, runs = JOBS[name], {}
    with tempfile.TemporaryDirectory() as folder:
        sizes = write_job(Path(folder), job, options)
        if job.grows:
            write_job(Path(folder) / "tenth", job, options, 0.1)
        measure = run_script if job.is_script else run
        for package in [OURS, *(peer for peer in job.peers if peer in options.peers)]:
            runs[package] = found = sizes | measure(package, Path(folder), options)
            print(name, package, found.get("warm", found.get("first")), file=sys.stderr)
    return runs


def import_times(repeats):
    """The best time of each of `IMPORTS`, taken in turn, from compiled bytecode."""

    def seconds(statement):
        code = f"from time import perf_counter as t; a = t(); {statement}; print(t() - a)"
        return float(subprocess.check_output([sys.executable, "-c", code]))

    rounds = [[seconds(statement) for statement in IMPORTS] for _ in range(2 * repeats + 1)]
    return [min(times) for times in zip(*rounds, strict=True)]


def hardware(threads):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{(models or [platform.machine()])[0]}, {threads} threads, {memory:.0f} GB of memory, "
        f"Python {platform.python_version()}."
    )


def main():
    options = parse_options()
    compileall.compile_dir(Path(splinefit.__file__).parent, quiet=1)  # as an installer does
    results = {name: run_job(name, options) for name in options.jobs if name in JOBS}
    imports = import_times(options.repeats) if "import" in options.jobs else None
    calls = call_times() if "calls" in options.jobs else {}
    if options.json:
        options.json.write_text(json.dumps({"jobs": results, "imports": imports, "calls": calls}))
    print(hardware(options.threads), report(results, imports, calls), sep="\n\n")


if __name__ == "__main__":
    main()
