"""Random models from all the terms, families, dependence and options, through the methods of a fit.

    python tests/benchmarks/combinations.py FIRST_SEED COUNT [PERCENT_OF_STEPS SECONDS_A_STEP]

Each model takes a random share of the steps. Each call must give finite answers that agree with one
another, or a SplinefitError. Every fault is printed, and so is the first refusal of each kind, for
a reader to judge whether its cause is true.
"""

import random
import re
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from caps import cap_memory, capped
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from random_models import CONTEXT, LEVELS, OWN_CODE, problem

import splinefit as sf


def sound(answer):
    """The table, once its numbers are found finite and its intervals to hold their estimates."""
    numbers = answer.filter(regex="^(estimate|std_error|conf_|pred_[lh])").select_dtypes("number")
    is_open = np.isinf(numbers) & numbers.columns.str.endswith(("low", "high"))
    is_finite = np.isfinite(numbers) | is_open
    assert is_finite.all(axis=None), f"not finite: {numbers.iloc[:3].to_dict('list')}"
    if {"estimate", "conf_low"} <= set(numbers):
        slack = 1e-9 * (1 + answer["estimate"].abs())
        assert (answer["conf_low"] <= answer["estimate"] + slack).all(), "below its interval"
        assert (answer["estimate"] <= answer["conf_high"] + slack).all(), "above its interval"
    assert not (answer.filter(regex="^p_(?!red)").sub(0.5).abs() > 0.5).any(axis=None)
    assert not is_open.any(axis=None), "an infinite end"
    return answer


def close(ours, theirs, tolerance=1e-6, atol=None):
    ours, theirs = (np.asarray(own, dtype=float) for own in (ours, theirs))
    assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance if atol is None else atol)


def spread_of(draws):
    """A normal's standard deviation. That of a t is larger, and an inverse has none."""
    return np.ptp(np.quantile(draws, [0.1587, 0.8413], axis=0), axis=0) / 2


class Trial:
    """One fit, with a method `check_...` for each thing that must hold."""

    def __init__(self, case, folder, seed):
        self.case, self.folder, self.rng = case, folder, random.Random(seed)
        self.fit = fit = case.fit(case.data)
        self.data, self.text = case.data, " ".join(case.formulas)
        told = re.search("Separation|did not converge|runs to|is only .* of its", str(fit.notes))
        lacks_level = bool(re.search(r"(factor|C)\(visit[,)]", self.text)) and "visit > 0" in str(
            case
        )
        self.disclaimer = told[0] if told else "a level has no weight" * lacks_level
        assert fit.converged or told, "no warning"
        self.has_lags = "lags(" in self.text
        self.used = fit.fittedvalues.notna().to_numpy()
        self.rows = self.data if self.has_lags else self.data[self.used][:12]
        self.known = self.used if self.has_lags else slice(None)
        named = [None, None, *case.parameters]
        if hasattr(fit.family, "classes"):
            named = list(self.data["grade"].cat.categories[1:])
        self.about = {"parameter": self.rng.choice(named)}
        self.scale = {"scale": self.rng.choice(["link", "response"])}
        self.on_link = {"scale": "link"} | ({} if fit.family.name == "ordinal" else self.about)
        self.asked = self.on_link if self.scale["scale"] == "link" else self.about | self.scale
        self.band = {"band": self.rng.choice(["pointwise", "pointwise", "simultaneous"])}

    def predicted(self, rows, **options):
        return self.fit.predict(rows, **self.asked | options).to_numpy()

    def is_excused(self, error):
        """A fit that warns that it has no optimum may give any numbers, but must not crash.

        An interval has no end at the pole of a link, or for a parameter that is infinite in effect.
        """
        is_of_numbers = isinstance(error, AssertionError) and "splinefit/" not in innermost(error)
        has_pole = self.fit.link in ("inverse", "1/mu^2")
        is_open = (
            has_pole or "infinite in effect" in str(self.fit.notes)
        ) and "an infinite end" in str(error)
        return is_of_numbers and bool(self.disclaimer or is_open)

    def check_summaries(self):
        fit = self.fit
        assert not re.search(r"\bnan\b", str(fit.summary())), str(fit.summary())
        assert "<script" not in fit.summary()._repr_html_()
        is_told = "negative edf" in str(fit.notes)
        assert np.isfinite(fit.edf).all() and ((fit.edf > -0.005).all() or is_told), fit.edf
        close(np.sqrt(np.diag(fit.cov_params())), fit.bse)
        sound(fit.summary().coefficients.dropna(subset="estimate"))
        for method in (fit.tidy, fit.glance, fit.conf_int, fit.convergence):
            method()

    def check_training_rows(self):
        fit, used = self.fit, self.used
        ours, theirs = fit.fittedvalues[used], fit.predict(self.data)[used]
        if hasattr(fit.family, "classes"):
            assert list(ours) == list(theirs)
        else:
            close(ours, theirs, 1e-5)
        has_weight = (self.data["visit"] > 0) | ("visit > 0" not in str(self.case))
        assert np.isfinite(fit.residuals()[used & has_weight.to_numpy(bool)]).all(axis=None)
        rows = sound(fit.augment()[used])
        if "lo(" not in self.text and "leverage" in rows:
            assert rows["leverage"].dropna().between(-1e-9, 1 + 1e-6).all(), "leverage"

    def check_predictions(self):
        found = self.fit.predictions(self.rows, **self.asked, **self.band)
        close(sound(found[self.known])["estimate"], self.predicted(self.rows)[self.known])
        if not self.has_lags:
            close(self.predicted(self.rows[3:4]), found["estimate"][3:4])
            lacking = self.predicted(self.rows.assign(x=[None, *self.rows["x"][1:]]))
            close(lacking[1:], found["estimate"][1:])
            assert np.isnan(lacking[0]) or self.about["parameter"]

    def check_prediction_intervals(self):
        rows = self.rows.assign(site=self.rows["site"] + 99 * ("mrf" not in self.text), weight=1)
        sound(self.fit.predictions(rows, interval="prediction", weights=1)[self.known])

    def check_draws(self):
        options = self.on_link | {"smoothing_uncertainty": self.rng.random() < 0.3}
        found = self.fit.predictions(self.rows, **options)[self.known]
        drawn = self.fit.draws(self.rows, size=1500, **options)[self.known]
        if "shape=" not in self.text:
            close(spread_of(drawn.T), found["std_error"], 0.15, atol=1e-9)
            assert ((drawn.mean(axis=1) - found["estimate"]).abs() <= found["std_error"] / 3).all()

    def check_curve(self):
        found = sound(self.fit.curve("x", [0.3, 0.6], by="g", **self.asked, **self.band))
        # A site that is held for its area brings its random effects too.
        if not re.search('lags|offset|"sz"|mrf.*site', self.text):
            theirs = self.fit.predictions(found, random_effects=False, **self.asked)
            close(found["estimate"], theirs["estimate"])

    def check_comparisons(self):
        fit, asked = self.fit, self.asked | {"average": self.rng.random() < 0.5}
        asked |= self.about if asked["average"] else {}
        at = [0.3, 0.6, 0.6001, 0.5999]
        first, second = (
            sound(fit.curve("x", at, given={"g": level}, **asked))["estimate"].to_numpy()
            for level in LEVELS
        )
        given = {"given": {"g": LEVELS[0]}}
        contrast = sound(fit.contrast("x", 0.6, 0.3, **given, **asked, **self.band))
        close(contrast["estimate"], first[1] - first[0])
        difference = sound(fit.difference("x", at, by="g", **asked))
        close(difference["estimate"], second - first)
        effects = fit.effects({"x": 0.6}, {"x": 0.3}, exponentiate=False, **given, **asked)
        sound(effects[effects["contrast"] != ""])
        slope = sound(fit.slopes("x", [0.6], **given, **asked))
        tolerance = 0.05 if "lo(" in self.text else 0.01  # it has a kink at each new neighbour
        close(slope["estimate"], (first[2] - first[3]) / 0.0002, tolerance)

    def check_average(self):
        found = sound(self.fit.curve("x", [0.4], average=True, weights=1, **self.about))
        each = self.predicted(self.data.assign(x=0.4), scale="response", **self.about)
        if "visit > 0" not in str(self.case):
            close(found["estimate"], each[self.used].mean(), 1e-4)

    def check_errors_against_draws(self):
        """The delta method agrees with the draws, as long as the errors are small."""
        if self.has_lags or re.search(r"shape=|lo\(", self.text):
            return
        fit, rows = self.fit, self.rows
        about = self.about | {"smoothing_uncertainty": False}
        before, after = (fit.draws(rows.assign(x=x), size=800, **about) for x in (0.3, 0.6))
        if np.isinf([before, after]).any():  # at the pole of the link
            return
        averaged = {"average": rows, "weights": 1, "scale": "response"}
        for found, drawn in (
            (fit.predictions(rows.assign(x=0.3), **about)[:1], before.iloc[0]),
            (fit.contrast("x", 0.6, 0.3, **averaged, **about), (after - before).mean()),
        ):
            if (before.std(axis=1) < 0.25 * before.mean(axis=1).abs()).all():
                close(spread_of(drawn) + 1e-9, found["std_error"].item() + 1e-9, 0.3, atol=0)

    def check_locations(self):
        top = self.fit.peak("x", **self.about, average=self.rng.random() < 0.3)
        assert top["estimate"].between(0, 1).all()
        value = self.fit.curve("x", [0.3], **self.asked)["estimate"].iloc[0]
        found = self.fit.crossing("x", value, **self.asked).dropna(subset="estimate")
        if len(found):
            close(self.fit.curve("x", found["estimate"], **self.asked)["estimate"], value, 1e-3)

    def check_subgroups(self):
        sound(self.fit.subgroups("x", by="g", **self.asked))

    def check_terms(self):
        label = self.rng.choice([own for own in self.fit.edf.index if "Intercept" not in own])
        sound(self.fit.partial_effect(label, **self.band))
        self.fit.predict(self.rows, exclude=label)
        self.fit.partial_residuals(label)

    def check_groups(self):
        sound(self.fit.group_effects())

    def check_lags(self):
        if self.has_lags:
            each = sound(self.fit.lag_effect("w", 1.7, 1.2))["estimate"]
            close(sound(self.fit.cumulative_effect("w", 1.7, 1.2))["estimate"].sum(), each.sum())

    def check_distribution(self):
        fit, known = self.fit, self.known
        options = {"weights": 1, "random_effects": self.rng.random() < 0.5}
        drawn = fit.simulate(self.rows, size=400, **options)[known]
        upper = fit.quantiles(self.rows, 0.8, **options)[known]
        if hasattr(fit.family, "classes"):
            codes = {label: code for code, label in enumerate(fit.family.classes)}
            upper, drawn = upper.map(codes.get), drawn.map(codes.get)
        gaps = drawn.to_numpy(float) - upper.to_numpy(float)
        assert np.mean(gaps < 0) - 0.05 < 0.8 < np.mean(gaps <= 0) + 0.05, np.mean(gaps < 0)
        assert fit.centiles(self.rows, weights=1)[known]["centile"].between(0, 100).all()

    def check_probabilities(self):
        found = self.fit.probabilities(self.rows)
        close(found[self.known].sum(axis=1), 1)
        close(self.fit.probabilities(self.rows, level=0.9)["estimate"], found.to_numpy().ravel())

    def check_survival(self):
        rows = self.rows.assign(ward=2)
        found = self.fit.survival(rows, [20], measure="cumulative_hazard", **self.band)
        baseline = (sound(found[self.known])["estimate"] / self.fit.predict(rows)[self.known]).array
        if not self.has_lags and "days" not in self.text.partition("~")[2]:
            close(baseline, baseline[0])
            each = self.fit.survival(rows, [20])["estimate"]
            whole = sound(self.fit.survival(rows, [20], average=True, weights=1))
            close(whole["estimate"], each.mean())
        sound(self.fit.survival(times=[20], by="g", ref=LEVELS[0], measure="rmst", average=True))

    def check_score(self):
        found = self.fit.score(self.data).iloc[0]
        is_plain = not re.search("weight|AR1|Surv|strata", str(self.case))
        # The scale in llf is not corrected for the df, and that in the score is.
        if "log_score" in found and is_plain and self.fit.edf.sum() < self.fit.nobs / 3:
            close(abs(found["log_score"]), abs(self.fit.llf) / self.fit.nobs, 0.1)
        assert np.isfinite(found.filter(["rmse", "mae", "c_index", "brier"]).astype(float)).all()

    def check_calibration(self):
        time = {"time": 20} if "Surv" in self.text else {}
        sound(self.fit.calibration(**time))

    def check_ratings(self):
        sound(self.fit.rating_table())

    def check_diagnostics(self):
        found = self.fit.check()
        assert not re.search(r"\bnan\b", str(found)), str(found)
        assert "<script" not in found._repr_html_()

    def check_saving(self):
        self.fit.save(path := self.folder / "fit.splinefit", rows=self.rng.random() < 0.5)
        loaded = sf.load(path, context=CONTEXT | OWN_CODE)
        assert str(loaded.summary()) == str(self.fit.summary())
        for ask in (
            lambda fit: fit.predictions(self.rows, **self.asked, **self.band),
            lambda fit: fit.contrast("x", 0.6, 0.3, by="g", **self.asked),
        ):
            assert_frame_equal(ask(loaded), ask(self.fit), rtol=1e-6, atol=1e-10)

    def same_as(self, other, tolerance):
        ours, theirs = (
            fit.predictions(self.rows, **self.on_link)[["estimate", "std_error"]]
            for fit in (self.fit, other)
        )
        close(ours, theirs, tolerance)

    def slow_order_of_rows(self):
        self.same_as(self.case.fit(self.data[::-1]), 5e-3)

    def slow_order_of_levels(self):
        if not re.search("ordered|shape=|select|days, by=g", str(self.case)):
            levels = pd.Categorical(self.data["g"], LEVELS[::-1])
            self.same_as(self.case.fit(self.data.assign(g=levels)), 5e-3)

    def slow_dask(self):
        import dask.dataframe as dd

        self.same_as(self.case.fit(dd.from_pandas(self.data, npartitions=2)), 5e-3)

    def slow_comparison_of_models(self):
        formulas = [f"{self.case.formulas[0].partition('~')[0]}~ x + g", *self.case.formulas[1:]]
        simpler = replace(self.case, formulas=formulas).fit(self.data[self.used])
        sound(sf.anova(simpler, self.fit))
        sf.report({"<script>": simpler, "$_%|": self.fit}, self.folder / "models.tex")

    def slow_cross_validation(self):
        names = ("family", "link", "weights", "correlation")
        options = {name: own for name, own in self.case.options.items() if name in names}
        models = [self.case.formulas if self.case.parameters else self.case.formulas[0]]
        found = sf.cross_validate(models, self.data, folds=3, context=CONTEXT, **options)
        assert np.isfinite(found["error"]).all()

    def slow_refit(self):
        self.fit.save(path := self.folder / "fit.splinefit", rows=True)
        close(sf.load(path, context=CONTEXT | OWN_CODE).refit().params, self.fit.params, 1e-5)

    def slow_selection(self):
        self.fit.drop1()
        self.fit.step().path()

    def slow_validation(self):
        self.fit.validate(resamples=2)

    def slow_smoother(self):
        self.fit.smoother()

    def slow_figures(self):
        import matplotlib.pyplot as plt

        self.fit.plot(**self.scale, residuals=self.scale["scale"] == "link")
        sf.plot(self.fit.curve("x", by="g", **self.asked))
        try:
            self.fit.plot_centiles("x", by="g", weights=1)
        finally:
            for number in plt.get_fignums():
                plt.figure(number).draw_without_rendering()
            plt.close("all")

    def slow_report(self):
        suffix = self.rng.choice(["html", "md", "tex", "docx"])
        self.fit.report(path := self.folder / f"report.{suffix}")
        assert suffix != "html" or "<script" not in path.read_text()


def outcomes(seed, share, slow_share, seconds=15):
    """Each step's name, and its error if it has one. No warning of NumPy's may come out."""
    case, rng = problem(seed), random.Random(f"steps of {seed}")
    shares = {"check": share, "slow": slow_share}
    steps = [name for name in vars(Trial) if rng.random() < shares.get(name.split("_")[0], 0)]
    found = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", sf.FitWarning)
        try:
            with capped(seconds):
                trial = Trial(case, Path(folder), seed)
        except Exception as error:
            return {"fit": error}
        if trial.disclaimer:
            found["warned"] = sf.SplinefitError(f"{trial.disclaimer}, in model {seed}")
        for step in steps:
            trial.rng.seed(f"{seed} {step}")
            try:
                with capped(seconds):
                    found[step] = getattr(trial, step)()
            except Exception as error:
                found[step] = None if trial.is_excused(error) else error
    return found


def innermost(error):
    return traceback.extract_tb(error.__traceback__)[-1].filename.rpartition("tests/")[2]


def place(error):
    frames = traceback.extract_tb(error.__traceback__)
    ours = [own for own in frames if re.search("splinefit/|combinations", own.filename)]
    return " ".join(f"{Path(own.filename).name}:{own.lineno}" for own in ours[1:2] + ours[2:][-3:])


def main(first, count, percent=30, seconds=15):
    cap_memory()
    tally, seen = Counter(), set()
    for seed in range(first, first + count):
        found = outcomes(seed, percent / 100, percent / 1500, seconds)
        tally["models refused" if "fit" in found else "models fitted"] += 1
        tally["with a warning"] += "warned" in found
        for step, error in found.items():
            tally["steps"] += step not in ("fit", "warned")
            if isinstance(error, sf.SplinefitError):
                if (kind := str(error)[-40:]) not in seen:
                    seen.add(kind)
                    print(f"refused {seed} {step}: {error}\n    {problem(seed)}", flush=True)
            elif error is not None:
                tally["faults"] += 1
                told = " ".join(repr(error).split())[:400]
                print(f"FAULT {seed} {step} {place(error)} {told}\n    {problem(seed)}", flush=True)
        print(seed, dict(tally), file=sys.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
