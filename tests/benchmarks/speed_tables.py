"""The benchmark's results as Markdown. `results[job][package]` is what that run measured."""

import numpy as np
from speed_jobs import JOBS, OURS

NAMES = {
    "gam": "mgcv gam",
    "bam": "mgcv bam, discrete",
    "lmer": "lme4",
    "smooth.spline": "R smooth.spline",
    "loess": "R loess",
    "pygam": "pyGAM",
    "whittaker": "whittaker BigGAM",
}


def report(results, imports, calls):
    targets = [*_speed_targets(results), *_call_targets(calls), *_other_targets(results, imports)]
    missed = sum(row[-1] != "yes" for row in targets)
    return "\n\n".join(
        [
            _table(["Job", "Measured", "Target", "Met"], targets),
            f"{missed} of {len(targets)} targets are missed.",
            _table(
                ["Job", "Package", "Warm", "First call", "Memory", "Distance (s.e.)"],
                _details(results),
            ),
            "Times are of the fit and its summary. Memory is the peak above the data and the "
            "imports. Distance is the largest gap from the exact fit's predictions, in its "
            "standard errors; the exact fit is mgcv gam's where that ran, and otherwise "
            "splinefit's. pyGAM and mssm fit P-splines, so their distance includes that change "
            "of basis.",
        ]
    )


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _title(name, runs):
    return f"{JOBS[name].title}, {runs[OURS]['rows']:,} rows"


def _seconds(value):
    if value is None:
        return ""
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def _megabytes(value):
    return "" if value is None else f"{value / 1e6:,.0f} MB"


def _time(run):
    """A run that was stopped after its first call has only that time."""
    return run.get("warm", run.get("first"))


def _exact(runs):
    return next((run for run in (runs.get("gam", {}), runs[OURS]) if "std_error" in run), None)


def _distance(run, exact):
    return np.max(np.abs(np.subtract(run["estimate"], exact["estimate"])) / exact["std_error"])


def _details(results):
    for name, runs in results.items():
        if JOBS[name].is_script:
            continue
        exact = _exact(runs)
        for package, run in runs.items():
            distance = ""
            if exact and "estimate" in run:
                distance = "exact" if run is exact else f"{_distance(run, exact):.2g}"
            yield [
                _title(name, runs) if package == OURS else "",
                NAMES.get(package, package),
                _seconds(run.get("warm")) or run.get("failure", ""),
                _seconds(run.get("first")),
                _megabytes(run.get("memory")),
                distance,
            ]


def _target(title, measured, target, is_met):
    return [title, measured, target, "yes" if is_met else "**no**"]


def _speed_targets(results):
    for name, runs in results.items():
        job, ours = JOBS[name], runs[OURS]
        if "warm" not in ours:
            yield _target(_title(name, runs), ours["failure"], "to finish", False)
        elif peer := runs.get(job.against):
            theirs, bound = (_time(peer), "") if _time(peer) else (peer.get("limit"), "over ")
            if theirs is None:
                continue
            ratio = theirs / ours["warm"]
            yield _target(
                _title(name, runs),
                f"{_seconds(ours['warm'])} against {bound}{_seconds(theirs)}: {bound}{ratio:.1f}x",
                f"{job.times_faster:g}x faster than {NAMES.get(job.against, job.against)}",
                ratio >= job.times_faster,
            )


def _call_targets(calls):
    for title, (seconds, target) in calls.items():
        yield _target(title, _seconds(seconds), f"at most {_seconds(target)}", seconds <= target)


def _other_targets(results, imports):
    if imports:
        bare, used, theirs = imports
        for title, ours in (("`import splinefit`", bare), ("The same, and loading `gam`", used)):
            measured = f"{_seconds(ours)} against {_seconds(theirs)}: {ours / theirs:.2f}x"
            target = "within 1.3x of pandas, scipy.linalg and formulaic"
            yield _target(title, measured, target, ours <= 1.3 * theirs)
    done = {name: runs for name, runs in results.items() if "process" in runs[OURS]}
    for name, runs in done.items():
        yield from _accuracy_and_memory(JOBS[name], _title(name, runs), runs)
    for name, runs in done.items():
        if "tenth" in runs[OURS]:
            ratio = runs[OURS]["warm"] / runs[OURS]["tenth"]
            title, measured = f"Beside a tenth: {_title(name, runs)}", f"{ratio:.1f}x the time"
            yield _target(title, measured, "at most 12x", ratio <= 12)


def _accuracy_and_memory(job, title, runs):
    ours = runs[OURS]
    if job.terms[0][0] == "cr" and "std_error" in runs.get("gam", {}):
        gap = _distance(ours, runs["gam"])
        yield _target(f"Accuracy: {title}", f"{gap:.2g} s.e.", "0.02 from mgcv gam", gap <= 0.02)
    if job.levels >= 100_000:
        measured = f"{_megabytes(ours['process'])} in all, in {_seconds(ours['warm'])}"
        yield _target(f"Memory: {title}", measured, "under 2 GB", ours["process"] < 2e9)
    elif job.rows >= 1_000_000:
        for what, key in (("Memory", "memory"), ("Memory of predictions", "bands_memory")):
            if key in ours:
                ratio = ours[key] / ours["data_bytes"]
                measured = f"{_megabytes(ours[key])}: {ratio:.1f}x the columns used"
                yield _target(f"{what}: {title}", measured, "at most 3x", ratio <= 3)
