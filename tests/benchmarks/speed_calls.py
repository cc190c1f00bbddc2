"""The calls that a bootstrap or a service makes many times over."""

import timeit

from speed_jobs import JOBS, simulated

import splinefit as sf


def seconds_a_call(call):
    timer = timeit.Timer(call)
    count, _ = timer.autorange()
    return min(timer.repeat(5, count)) / count


def call_times():
    """By title, the seconds and their target."""
    grouped = JOBS["random-100k"]
    many = simulated(grouped, grouped.rows)
    few, row = many.head(200), many.iloc[[0]].assign(x=0.5)
    plain, mixed = sf.gam("y ~ s(x)", few), sf.gam(f"y ~ {grouped.right_side}", many)
    calls = {
        "Predicting one row": (lambda: plain.predict(row), 0.3e-3),
        "The same beside 100,000 random levels": (lambda: mixed.predict(row), 0.3e-3),
        "A fit of s(x) to 200 rows": (lambda: sf.gam("y ~ s(x)", few), 5e-3),
    }
    return {title: (seconds_a_call(call), target) for title, (call, target) in calls.items()}
