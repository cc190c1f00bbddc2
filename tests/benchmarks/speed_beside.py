"""Time the benchmark's jobs beside another checkout of splinefit, such as the last release.

    python tests/benchmarks/speed_beside.py CHECKOUT [JOB ...]

Each checkout has a process of its own, and they take turns, so that both meet the same machine.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from pathlib import Path

HERE = Path(__file__).parents[2]
SECONDS_A_JOB, FEWEST_TURNS = 4, 5
REST = 0.15
"""Seconds before each turn: the other process's BLAS threads spin for a while after their work."""


def use(checkout):
    sys.path.insert(0, checkout)


@cache
def prepared(name):
    from speed_jobs import JOBS, data_of

    return JOBS[name], data_of(JOBS[name], 1)


def seconds(name):
    """Of the fit and its summary."""
    import speed_packages

    job, data = prepared(name)
    fit, _ = speed_packages.splinefit(asdict(job) | {"right_side": job.right_side})
    started = time.perf_counter()
    fit(data)
    return time.perf_counter() - started


def best_times(name, checkouts):
    context, times = multiprocessing.get_context("spawn"), [[] for _ in checkouts]
    with ExitStack() as stack:
        pools = [ProcessPoolExecutor(1, context, use, (str(own),)) for own in checkouts]
        for pool in pools:
            stack.enter_context(pool).submit(seconds, name).result()  # imports and compiles
        while len(times[0]) < FEWEST_TURNS or sum(map(sum, times)) < SECONDS_A_JOB:
            for pool, own in zip(pools, times, strict=True):
                time.sleep(REST)
                own.append(pool.submit(seconds, name).result())
    return [min(own) for own in times]


def main(other, *names):
    from speed_jobs import JOBS

    print("| Job | Rows | The other, s | This, s | Ratio |\n|---|---:|---:|---:|---:|")
    for name in names or (
        name for name, job in JOBS.items() if not (job.is_script or job.data_in_r)
    ):
        theirs, ours = best_times(name, [Path(other).resolve(), HERE])
        figures = f"{JOBS[name].rows:,} | {theirs:.3g} | {ours:.3g} | {ours / theirs:.2f}"
        print(f"| {JOBS[name].title} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
