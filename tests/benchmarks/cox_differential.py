"""Fit random Cox models and matched sets here and in R's survival package, and compare them.

    python tests/benchmarks/cox_differential.py [--cox 200] [--matched 40] [--rscript PATH]
                                                [--keep FOLDER]

The problems have heavy ties, late entry, strata, weights and offsets, each in about half of them.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from differential import digest

import splinefit as sf

TERMS = ("x + z", "ns(x, 3) + g", "bs(x, 4) + z + g", "x * g", "poly(x, 2) + ns(z, 2)")
PRINTED_FROM = 1e-5
"""A problem with a larger difference is listed."""


def covariates(rng, n):
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(0, 50, n).round(1)})
    data = data.assign(g=rng.choice(list("abc"), n), o=rng.normal(0, 0.3, n))
    return data, np.sin(data.x) + data.z / 60 + 0.4 * (data.g == "b")


def cox_problem(rng):
    n = int(np.exp(rng.uniform(np.log(80), np.log(2000))))
    (data, eta), has = covariates(rng, n), rng.random(6) < 0.5
    is_tied, is_late, has_strata, has_weights, has_offset, is_efron = has
    start = rng.exponential(0.3, n) * (rng.random(n) < 0.6) * is_late
    lasts, until = rng.exponential(np.exp(-eta)), rng.exponential(rng.uniform(0.7, 5), n)
    length = np.minimum(lasts, until)
    if is_tied:
        steps = rng.uniform(2, 15)
        start, length = np.floor(start * steps), np.ceil(length * steps)
    weights = rng.integers(1, 5, n) if rng.random() < 0.5 else rng.gamma(3, 1 / 3, n)
    data = data.assign(start=start, stop=start + length, event=lasts <= until)
    data = data.assign(site=rng.integers(rng.integers(2, 6), size=n), id=rng.integers(40, size=n))
    data = data.assign(w=weights if has_weights else 1, event=data.event.astype(int))
    data = data.assign(start=data.start.round(5), stop=data.stop.round(5) + 1e-5 * (not is_tied))
    formula = f"Surv({'start, ' * int(is_late)}stop, event) ~ {rng.choice(TERMS)}"
    formula += " + strata(site)" * int(has_strata) + " + offset(o)" * int(has_offset)
    last = data.groupby("site").stop.max().min()
    times = np.unique(np.minimum(data.stop.quantile([0.2, 0.5, 0.8]), last)).tolist()
    return data, {"formula": formula, "ties": "efron" if is_efron else "breslow", "times": times}


def matched_problem(rng):
    n = int(rng.integers(200, 800))
    data, eta = covariates(rng, n)
    sets = rng.integers(n // rng.integers(3, 40), size=n)
    odds = np.exp(eta + rng.normal(-1, 1, n)[sets])
    data = data.assign(set=sets, case=(rng.random(n) < odds / (1 + odds)).astype(int))
    return data, {"formula": f"case ~ {rng.choice(TERMS)} + strata(set)", "ties": "exact"}


def answers(data, problem):
    if problem["ties"] == "exact":
        fit = sf.gam(problem["formula"], data, family="binomial")
        return {"params": fit.params, "bse": fit.bse, "llf": fit.llf}
    fit = sf.gam(problem["formula"], data, family=sf.Cox(ties=problem["ties"]), weights="w")
    curves, checks = fit.survival(data[:3], problem["times"]), fit.check().table
    return {
        "params": fit.params,
        "bse": fit.bse,
        "llf": fit.llf,
        "clustered": fit.refit(cluster="id", data=data).bse,
        "concordance": fit.score(data)["c_index"],
        "martingale": fit.residuals("martingale"),
        "deviance": fit.residuals("deviance"),
        "schoenfeld": np.sort(fit.residuals("schoenfeld"), axis=0).T.ravel(),
        "survival": curves["estimate"],
        "survival_error": curves["std_error"],
        "zph": checks.query("check == 'proportional hazards'")["p_value"],
    }


def gap(name, ours, theirs):
    """Coefficients are in R's standard errors, errors are relative, and the rest are absolute."""
    own = np.array(theirs[name], float)
    unit = np.array(theirs["bse"]) if name == "params" else 1.0
    unit = own if name in ("bse", "clustered") else unit
    return float(np.max(np.abs(np.ravel(ours[name]) - own) / unit))


def answers_of_r(made, rscript, keep):
    tables = {f"{j}.csv": data.to_csv(index=False) for j, (data, _) in enumerate(made)}
    listed = [{**problem, "file": name} for name, (_, problem) in zip(tables, made, strict=True)]
    files = {**tables, "problems.json": json.dumps(listed)}
    folder = keep / digest(json.dumps(files))
    if not (folder / "answers.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        subprocess.run([rscript, Path(__file__).with_suffix(".R"), folder], check=True)
    return json.loads((folder / "answers.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cox", type=int, default=200)
    parser.add_argument("--matched", type=int, default=40)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep R's answers")
    args = parser.parse_args()
    warnings.simplefilter("ignore", sf.FitWarning)
    made = [cox_problem(np.random.default_rng([0, seed])) for seed in range(args.cox)]
    made += [matched_problem(np.random.default_rng([1, seed])) for seed in range(args.matched)]
    with tempfile.TemporaryDirectory() as scratch:
        expected = answers_of_r(made, args.rscript, args.keep or Path(scratch))
    rows = []
    for (data, problem), theirs in zip(made, expected, strict=True):
        ours = answers(data, problem)
        gaps = {name: gap(name, ours, theirs) for name in theirs}
        rows.append({"model": "clogit" if problem["ties"] == "exact" else "coxph", **gaps})
        if failed := {name: own for name, own in gaps.items() if not own <= PRINTED_FROM}:
            print(problem, failed)
    print(pd.DataFrame(rows).groupby("model").max().T.to_string(float_format="{:.1e}".format))


if __name__ == "__main__":
    main()
