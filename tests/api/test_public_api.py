"""The public names and signatures, which `public_api.txt` lists and every release keeps.

A line may be added there, or gain an option with a default. Nothing in it may change or go.
"""

import inspect
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import splinefit as sf
import splinefit.sklearn

PROMISED = Path(__file__).parents[1] / "public_api.txt"


def is_ours(value):
    return getattr(value, "__module__", "").startswith("splinefit")


def signature(function):
    """Without annotations, whose spelling is no promise."""
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(parameters))


def members(kind):
    """Those that the class adds to any public class that it extends."""
    is_family = issubclass(kind, sf.Family) and kind is not sf.Family
    inherited = members(sf.Family) if is_family else {}
    names = {
        name
        for base in filter(is_ours, kind.__mro__)
        for name in (*vars(base), *inspect.get_annotations(base))
        if not name.startswith("_") and name not in inherited
    }
    of_sklearn = {name for name in names if name.endswith("_request")}
    return {name: getattr(kind, name, None) for name in sorted(names - of_sklearn)}


def heading(name, kind):
    """Results are made by the functions, so their constructors are private."""
    if issubclass(kind, Exception):
        return f"{name} is a {kind.__base__.__name__}"
    is_made_by_users = issubclass(kind, sf.Family | sf.AR1 | sf.Survey | BaseEstimator)
    return name + (signature(kind) if is_made_by_users else "")


def described(name, value):
    if inspect.ismodule(value):
        for inner in sorted(value.__all__):
            yield from described(f"{name}.{inner}", getattr(value, inner))
    elif inspect.isclass(value):
        yield heading(name, value)
        for inner, member in members(value).items():
            yield from described(f"{name}.{inner}", member)
    else:
        yield name + (signature(value) if inspect.isfunction(value) else "")


def surface():
    return [*described("sf", sf), *described("sf.sklearn", splinefit.sklearn)]


def test_the_names_and_signatures_are_those_promised():
    lines = PROMISED.read_text(encoding="utf-8").splitlines()
    assert surface() == [line for line in lines if ": " not in line]


def tables():
    auto = sf.datasets.load("auto")
    fit = sf.gam("mpg ~ s(weight) + C(origin) + s(year, bs='re')", auto)
    line = sf.gam("mpg ~ weight + acceleration", auto)
    spline, loess = sf.smooth_spline("mpg ~ year", auto), sf.loess("mpg ~ year", auto, span="GCV")
    wavelet = sf.wavelet_smooth("y ~ t", {"t": range(64), "y": auto.mpg[:64]})
    lagged = sf.gam("mpg ~ lags(weight, 0:3)", auto)
    summary, smoother = fit.summary(), spline.smoother()
    return {
        "anova": sf.anova(line.refit("mpg ~ weight"), line),
        "cross_validate": sf.cross_validate("mpg ~ weight", auto),
        "significant_ranges": sf.significant_ranges(fit.slopes("weight")),
        "Diagnostics.table": line.check().table,
        "Fit.augment": line.augment(),
        "Fit.calibration": fit.calibration(),
        "Fit.centiles": fit.centiles(auto),
        "Fit.conf_int": fit.conf_int(),
        "Fit.contrast": fit.contrast("weight"),
        "Fit.convergence": fit.convergence(),
        "Fit.crossing": fit.crossing("weight", 25),
        "Fit.cumulative_effect": lagged.cumulative_effect(),
        "Fit.curve": fit.curve("weight"),
        "Fit.difference": fit.difference("weight", by="origin"),
        "Fit.drop1": line.drop1(),
        "Fit.effects": fit.effects(),
        "Fit.glance": fit.glance(),
        "Fit.lag_effect": lagged.lag_effect(),
        "Fit.partial_effect": fit.partial_effect("weight"),
        "Fit.path": line.step().path(),
        "Fit.peak": fit.peak("weight"),
        "Fit.predictions": fit.predictions(auto, interval="prediction"),
        "Fit.rating_table": sf.gam("mpg ~ weight", auto, link="log").rating_table(),
        "Fit.score": fit.score(auto),
        "Fit.slopes": fit.slopes("weight"),
        "Fit.subgroups": sf.gam("mpg ~ weight * origin", auto).subgroups("weight", by="origin"),
        "Fit.tidy": line.tidy(),
        "Fit.validate": line.validate(resamples=1),
        "LoessFit.path": loess.path(),
        "LoessFit.predictions": loess.predictions(auto, interval="prediction"),
        "Smoother.df_path": smoother.df_path(),
        "Smoother.eigenvalues": smoother.eigenvalues(),
        "Smoother.eigenvectors": smoother.eigenvectors(),
        "Smoother.kernels": smoother.kernels([75]),
        "SplineFit.path": spline.path(),
        "SplineFit.predictions": spline.predictions(auto, interval="prediction"),
        "SplineFit.slopes": spline.slopes(),
        "Summary.coefficients": summary.coefficients,
        "Summary.random_effects": summary.random_effects,
        "Summary.terms": summary.terms,
        "WaveletFit.coefficients": wavelet.coefficients(),
    }


def tables_of_other_models():
    """Where a kind of model or an option brings columns of its own."""
    auto, people = sf.datasets.load("auto"), sf.datasets.load("nhefs")[:300]
    ordinal = sf.gam("origin ~ weight", auto, family="ordinal")
    multinomial, binomial = ordinal.refit(family="multinomial"), "mpg > 25 ~ weight"
    cox = sf.gam("Surv(months, death) ~ age + sex", people)
    crossed = sf.gam("mpg ~ rcs(weight, 3) * C(origin)", auto, labels={"weight": "Weight"})
    mixed, quantile = "mpg ~ weight + (1 | year)", sf.Quantile(0.9)
    return {
        "cross_validate, Cox": sf.cross_validate(cox.formula, people, folds=2),
        "Fit.calibration, classes": ordinal.calibration(),
        "Fit.curve, classes": ordinal.curve("weight"),
        "Fit.draws": crossed.draws(auto, size=2),
        "Fit.effects, by=, rcs and labels=": crossed.effects(by="origin"),
        "Fit.effects, classes": multinomial.effects(),
        "Fit.group_effects": sf.gam(mixed, auto).group_effects(),
        "Fit.predictions, multinomial": multinomial.predictions(auto[:2], interval="prediction"),
        "Fit.predictions, ordinal": ordinal.predictions(auto[:2], interval="prediction"),
        "Fit.probabilities": ordinal.probabilities(auto),
        "Fit.probabilities, level=": ordinal.probabilities(auto, level=0.95),
        "Fit.quantiles": crossed.quantiles(auto, [0.1, 0.9]),
        "Fit.score, binomial": sf.gam(binomial, auto, family="binomial").score(auto),
        "Fit.score, Cox": cox.score(people),
        "Fit.score, multinomial": multinomial.score(auto),
        "Fit.score, ordinal": ordinal.score(auto),
        "Fit.score, quantile": sf.gam("mpg ~ weight", auto, family=quantile).score(auto),
        "Fit.simulate": crossed.simulate(auto, size=2),
        "Fit.survival": cox.survival(times=60, by="sex"),
        "Fit.survival, ref=": cox.survival(times=60, by="sex", ref="male"),
        "Summary.cuts": ordinal.summary().cuts,
    }


def columns():
    for name, table in (tables() | tables_of_other_models()).items():
        index = [f"[{table.index.name}]"] if table.index.name else []
        yield " ".join([f"sf.{name}:", *index, *map(str, table.columns)])


def test_the_columns_are_those_promised():
    lines = PROMISED.read_text(encoding="utf-8").splitlines()
    assert list(columns()) == [line for line in lines if ": " in line]


@pytest.mark.parametrize(
    ("response", "family", "names"),
    [
        ("mpg / 50", "beta", {"phi"}),
        ("mpg", "student_t", {"nu"}),
        ("origin", "ordinal", {"classes", "cuts"}),
        ("origin", "multinomial", {"classes"}),
    ],
)
def test_a_family_that_is_not_exported_has_the_estimates_promised(response, family, names):
    fit = sf.gam(f"I({response}) ~ weight", sf.datasets.load("auto"), family=family)
    assert names <= set(dir(fit.family))


def test_the_data_sets_are_those_promised():
    rows = {
        "auto": 392,
        "bikeshare": 8645,
        "boston": 506,
        "college": 777,
        "gapminder": 1704,
        "nhefs": 1629,
        "wage": 3000,
    }
    assert {name: len(sf.datasets.load(name)) for name in rows} == rows


def test_every_function_and_method_refuses_an_unknown_option():
    exported = [getattr(sf, name) for name in sf.__all__]
    to_subclass = sf.Family, sf.Likelihood
    results = [k for k in filter(inspect.isclass, exported) if not issubclass(k, to_subclass)]
    methods = [member for kind in results for member in members(kind).values()]
    for function in filter(inspect.isfunction, exported + methods):
        if function is not sf.WaveletFit.predictions:  # which refuses every call
            with pytest.raises(sf.SplinefitError, match="has no option 'colour'"):
                function(None, colour="red")


def test_a_call_that_does_not_fit_says_how_to_write_it(wage):
    fit = sf.gam("wage ~ age + jobclass", wage)
    for call, message in [
        (
            lambda: sf.gam("wage ~ age", wage, "gamma"),
            "only 'formula', 'data' by position.*'family'",
        ),
        (lambda: fit.summary(0.9), "nothing by position. Give 'level' by name"),
        (lambda: sf.Survey(cluster="psu"), r"Survey\(\) has no option 'cluster'.*'clusters'"),
        (fit.predict, r"predict\(\) needs data="),
        (lambda: fit.difference("age"), "needs by="),
        (lambda: sf.anova(fit, fit, test="F"), "no option 'test'. There are none"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message) as caught:
            call()
        assert isinstance(caught.value, TypeError)


def test_a_fit_names_its_method_as_the_option_does(wage):
    options = {"family": "binomial", "method": "GCV"}
    assert sf.smooth_spline("wage > 150 ~ age", wage, **options).method == "GCV"
    assert sf.gam("wage > 150 ~ s(age)", wage, **options).method == "GCV"
