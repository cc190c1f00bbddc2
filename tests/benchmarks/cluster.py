"""Fit four smooths to 100 million rows of Parquet, on two workers of 2 GB each.

    python tests/benchmarks/cluster.py

The rows take 4 GB of disk, in a temporary folder unless --folder keeps them for another run.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from speed_jobs import JOBS, simulated, true_effects

import splinefit as sf


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--rows", type=int, default=100_000_000)
    add("--rows-a-file", type=int, default=1_000_000)
    add("--family", choices=["gaussian", "binomial"], default="gaussian")
    add("--workers", type=int, default=2)
    add("--memory", default="2GB", help="of each worker")
    add("--folder", type=Path)
    return parser.parse_args()


def write_file(job, rows, seed, path):
    if not path.exists():
        simulated(job, rows, seed).to_parquet(path)


def write_files(client, job, options, parent):
    folder = parent / f"{options.family}-{options.rows}-{options.rows_a_file}"
    folder.mkdir(parents=True, exist_ok=True)
    sizes = np.diff([*range(0, options.rows, options.rows_a_file), options.rows])
    paths = [folder / f"{i:05}.parquet" for i in range(len(sizes))]
    client.gather(client.map(write_file, [job] * len(sizes), sizes, range(len(sizes)), paths))
    return folder


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts in KiB


def measure(client, job, frame):
    passes, workers = 0, client.run(resource.getpagesize).keys()

    def counting(graph, keys, **options):
        nonlocal passes
        passes += 1
        return client.get(graph, keys, **options)

    started = time.perf_counter()
    with dask.config.set(scheduler=counting):
        fit = sf.gam(f"y ~ {job.right_side}", frame, family=job.response)
        str(fit.summary())
    fitted = time.perf_counter()
    fit.predict(frame).mean().compute()
    predicted = time.perf_counter()

    new = simulated(job, 500, seed=2**32).clip(0.001, 0.999)
    found = fit.predictions(new, scale="link")
    error = found["estimate"] - true_effects(job, new)
    peaks = client.run(peak_megabytes)
    return {
        "Rows": f"{fit.nobs:,}",
        "Partitions": frame.npartitions,
        "Fit and summary": f"{fitted - started:.1f} s",
        "Passes": passes,
        "Predictions for every row": f"{predicted - fitted:.1f} s",
        "Peak memory of a worker": f"{max(peaks.values()):,.0f} MB",
        "Peak memory of the client and scheduler": f"{peak_megabytes():,.0f} MB",
        "Workers lost": len(workers - peaks.keys()),
        "Root mean square distance from the true curves": f"{np.sqrt(np.mean(error**2)):.2g}",
        "Mean standard error": f"{found['std_error'].mean():.2g}",
    }


def main():
    options = parse_options()
    job = JOBS[f"{options.family}-1m"]
    with (
        tempfile.TemporaryDirectory() as temporary,
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=options.memory,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any free port
        ) as cluster,
        Client(cluster) as client,
    ):
        folder = write_files(client, job, options, options.folder or Path(temporary))
        figures = measure(client, job, dd.read_parquet(folder))
    print(f"| {job.title} | {options.workers} workers of {options.memory} |\n| --- | --- |")
    for name, value in figures.items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
