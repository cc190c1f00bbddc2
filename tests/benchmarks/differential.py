"""Fit seeded random problems with splinefit and with mgcv, and say where they part.

    python tests/benchmarks/differential.py [--problems 500] [--rscript PATH] [--keep FOLDER]
                                            [--other-bases | --other-options] [--most-rows 5000]

Two fits agree if every fitted value is within 0.1 of mgcv's standard errors. Where they do not, and
each has built a thin plate on its own 2,000 of the points, mgcv is given ours. If they still
differ, mgcv is run at our smoothing parameters, so that its own criterion judges the two optima.
"""

import argparse
import hashlib
import json
import re
import subprocess
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from problems import OTHER_BASES, OTHER_OPTIONS, TERMS, problem

import splinefit as sf

AGREEMENT = 0.1


class Mgcv:
    """Answers are kept in `folder`, named after the question, and not worked out twice."""

    def __init__(self, rscript, folder):
        self.rscript, self.folder = rscript, folder
        folder.mkdir(parents=True, exist_ok=True)

    def fit(self, problems):
        return self._answers([self._job(one) for one in problems])

    def refit(self, one, **changes):
        return self._answers([{**self._job(one), **changes}])[0]

    def _job(self, one):
        text = one.data.to_csv(index=False)
        data = self.folder / f"{digest(text)}.csv"
        data.write_text(text)
        model = {"formula": one.formula, "family": one.r_family, "nb": one.neighbours}
        return {**one.options, **model, "data": data.name}

    def _answers(self, jobs):
        jobs = [{**job, "answer": f"{digest(json.dumps(job))}.json"} for job in jobs]
        if new := [job for job in jobs if not (self.folder / job["answer"]).exists()]:
            (self.folder / "jobs.json").write_text(json.dumps(new))
            script = Path(__file__).with_suffix(".R")
            subprocess.run([self.rscript, script, self.folder], check=True)
        return [json.loads((self.folder / job["answer"]).read_text()) for job in jobs]


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def distance(ours, theirs):
    """The largest, in standard errors."""
    return np.max(np.abs(ours - theirs["estimate"]) / np.asarray(theirs["std_error"]))


def penalty_sizes(fit):
    """trace((X'X)^-1 S) of each penalty, which converts our lambdas to mgcv's."""
    model, sizes = fit._model, []
    for term in model.design.all_terms:
        X = term.columns(model.training.frames.whole).T
        _, singular, vectors = np.linalg.svd(X, full_matrices=False)
        root = vectors.T / singular
        sizes += [np.sum(root * (S @ root)) for S in term.penalty.matrices] if term.penalty else []
    return np.array(sizes)


def sampled_knots(one):
    """The knots of each thin plate that does not use all the points, by variable."""
    knots = {}
    for label, block in sf.design(
        one.formula, one.data, context={"nb": one.neighbours}
    ).blocks.items():
        if label.startswith("s(") and len(block.knots) == 2000:
            names = label[2 : label.index(")")].split(", ")
            knots.update(zip(names, block.knots.reshape(2000, -1).T.tolist(), strict=True))
    return knots


def from_all_points(one, ours, theirs, mgcv):
    """How far each fit is from the one that both subsets of the points stand in for."""
    unlimited = rf"s(\1, xt=list(max.knots={len(one.data)})"
    whole = mgcv.refit(one, formula=re.sub(r"\bs\((x, z|[xzw])", unlimited, one.formula))
    gaps = [distance(np.asarray(fit), whole) for fit in (ours, theirs["estimate"])]
    return "from the fit on all points, ours is {:.2f} and mgcv's {:.2f}".format(*gaps)


def family_as_fitted(one, family):
    if one.options["family"] == "negative_binomial":
        return f"nb(theta={family.theta})"
    if one.options["family"] == "tweedie":
        return f"tw(theta={np.clip(family.power, 1.0101, 1.9899)})"
    return one.r_family


def judged_at_their_sp(one, fit, theirs, details):
    """If their smoothing parameters give us their fit, our own criterion can judge both optima."""
    _, ours = fit._model.statistics.criterion
    details += f", own criterion {ours:.7g} against {theirs['criterion']:.7g}"
    if "sp=" in one.formula:
        return "differ", details
    again = fit.refit(sp=theirs["sp"])
    if distance(again.predict(one.data, scale="link").to_numpy(), theirs) > AGREEMENT:
        return "differ at the same smoothing", details
    is_better = ours < again._model.statistics.criterion[1]
    return "better optimum" if is_better else "worse optimum", details


def judge(one, theirs, mgcv):
    """A verdict, and the details if it is not plain agreement."""
    context = {"nb": one.neighbours}
    fit = sf.gam(one.formula, one.data, weights="weight", context=context, **one.options)
    if not fit.converged:
        return "said that it did not converge", fit.notes[-1]
    if "error" in theirs:
        return "only mgcv failed", theirs["error"]
    ours = fit.predict(one.data, scale="link").to_numpy()
    if (gap := distance(ours, theirs)) <= AGREEMENT:
        return "agree", ""
    if knots := sampled_knots(one):
        on_own, theirs = theirs, mgcv.refit(one, knots=knots)
        if distance(ours, theirs) <= AGREEMENT:
            quality = "better" if theirs["criterion"] < on_own["criterion"] else "worse"
            details = f"{gap:.2f} se apart on their own; {from_all_points(one, ours, on_own, mgcv)}"
            return f"agree on the same knots, and ours are {quality}", details
    details = f"{gap:.2f} se apart, edf {fit.edf.sum():.2f} against {theirs['edf']:.2f}"
    if re.search(r'\b(sp=|id=|np=|t2\(|fs")', one.formula):  # its lambdas do not convert
        return judged_at_their_sp(one, fit, theirs, details)
    sp = list(fit.lam * penalty_sizes(fit) / theirs["sizes"])
    again = mgcv.refit(one, knots=knots, sp=sp, family=family_as_fitted(one, fit.family))
    if "error" in again or distance(ours, again) > AGREEMENT:
        return "differ at the same smoothing", "; ".join([details, *fit.notes])
    details += f", criterion {again['criterion']:.7g} against {theirs['criterion']:.7g}"
    is_better = again["criterion"] < theirs["criterion"]
    return "better optimum" if is_better else "worse optimum", details


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--most-rows", type=int, default=5000)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep mgcv's answers")
    parser.add_argument("--other-bases", action="store_true", help="such as ts, gp and mrf")
    parser.add_argument("--other-options", action="store_true", help="such as sp=, id= and t2")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sf.FitWarning)
    name = "other bases" if options.other_bases else "other options" * options.other_options
    right_sides = {"": TERMS, "other bases": OTHER_BASES, "other options": OTHER_OPTIONS}[name]
    seeds = range(options.first_seed, options.first_seed + options.problems)
    problems = [problem(seed, right_sides, options.most_rows) for seed in seeds]
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        mgcv = Mgcv(options.rscript, folder / name)
        for one, theirs in zip(problems, mgcv.fit(problems), strict=True):
            try:
                verdict, details = judge(one, theirs, mgcv)
            except sf.SplinefitError as error:
                verdict, details = "refused", error
            verdicts[verdict] += 1
            if details:
                print(f"{one}\n    {verdict}: {details}", flush=True)
    for verdict, count in verdicts.most_common():
        print(f"{count:4} {verdict}")


if __name__ == "__main__":
    main()
