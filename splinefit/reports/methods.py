"""The paragraph of a paper that says how a model was fitted."""

from collections.abc import Iterator
from itertools import groupby

from splinefit.errors import counted
from splinefit.fitting.model import FittedModel
from splinefit.inference.satterthwaite import has_own_df
from splinefit.inference.smoothing_uncertainty import band_for
from splinefit.plots.wording import outcome
from splinefit.prediction.effects.table import EffectChoices, contrasted_terms
from splinefit.reports.measures import effect_sentences
from splinefit.selection.stepwise import SelectedModel
from splinefit.summaries.correlation import correlation_sentences
from splinefit.summaries.kinds import wording_of
from splinefit.summaries.knots import knot_sentences
from splinefit.terms.phrases import joined

_CRITERIA = {
    "REML": "restricted maximum likelihood (REML)",
    "ML": "marginal maximum likelihood (ML)",
    "GCV": "generalized cross-validation (GCV)",
    "UBRE": "the unbiased risk estimator (UBRE)",
}


def describe_methods(model: FittedModel, choices: EffectChoices, *, version: str) -> str:
    sentences = [
        _model(model),
        *wording_of(model).sentences(),
        *_terms(model),
        *knot_sentences(model, model.design.terms, every=True),
        *_fitting(model),
        *_smoothness(model),
        *correlation_sentences(model, choices.level),
        *_selection(model),
        *_inference(model, choices),
        *["The fit did not converge."] * (not model.converged),
        f"The software was splinefit {version}.",
    ]
    return " ".join(sentences)


def _model(model: FittedModel) -> str:
    response, n_rows = model.response, model.statistics.n_rows
    subject = model.label_of(response.label)
    if response.event is not None:
        subject += f" (the event being {response.event})"
    modelled = wording_of(model).modelled(subject, outcome(model))
    text = f"We modelled {modelled}, using {counted(n_rows, 'row')}"
    if response.weights is not None:
        is_given = model.specification.has_given_weights
        text += (
            " with prior weights"
            if is_given
            else f" weighted by {model.label_of(response.weights.label)}"
        )
        text += " (the sampling weights)" * model.specification.sampling.is_survey
    if model.n_dropped:
        text += f", after dropping {model.n_dropped:,} for missing values"
    return f"{text}."


def _terms(model: FittedModel) -> Iterator[str]:
    predictors = model.design.predictors
    constants = [own for own in predictors[1:] if not (own.terms or own.offsets)]
    for formula, predictor in zip(model.formulas, predictors, strict=True):
        if predictor in constants and not model.has_classes:
            continue
        # A term of the formula makes one for each level of a ``by=`` factor.
        by_source = groupby(predictor.in_order_of(formula), lambda term: term.source)
        made = (list(terms) for _, terms in by_source)
        items = [
            terms[0].phrase([model.edf_of(term) for term in terms], model.label_of)
            for terms in made
        ]
        items += [f"an offset of {model.label_of(offset.label)}" for offset in predictor.offsets]
        items += ["no intercept"] * (not predictor.has_intercept)
        nothing = "no terms" if model.response.follow_up else "only an intercept"
        name = predictor.parameter
        name = name if model.has_classes else parameter_phrase(name)
        subject = f"The model for {name}" if len(predictors) > 1 else "The model"
        yield f"{subject} had {joined(items or [nothing], ';' if items[2:] else ',')}."
    if constants and not model.has_classes:
        names = joined([parameter_phrase(own.parameter) for own in constants])
        yield f"We took {names} to be the same in all rows."


def parameter_phrase(name: str) -> str:
    return "the probability of a structural zero" if name == "zero" else name


def effects_parameter(model: FittedModel) -> str:
    """The one that the effects are on, if there are several and they are not on the prediction."""
    is_one_of_several = len(model.design.predictors) > 1 and not model.has_classes
    is_predicted = model.quantity or (model.likelihood.first_is_mean and not model.parameter)
    return model.predictor.parameter if is_one_of_several and not is_predicted else ""


def _fitting(model: FittedModel) -> Iterator[str]:
    if model.correlation and not model.has_likelihood:
        return  # the sentences on a working correlation say it
    is_weighted = model.response.weights is not None and not model.family.takes_trials
    is_weighted |= model.specification.sampling.is_survey
    how = (
        "penalized " * model.is_penalized + "weighted " * is_weighted + wording_of(model).fitting()
    )
    local = ", with backfitting for the local regressions" * model.is_backfitted
    yield f"Estimation was by {how}{local}."


def _smoothness(model: FittedModel) -> Iterator[str]:
    found, specification = model.posterior, model.specification
    if not found.is_estimated.any():
        return
    slices = found.penalties.slices
    free = [
        t for t in model.design.terms if t.penalty and found.is_estimated[slices[t.label]].any()
    ]
    is_variance = [term in model.design.random for term in free]
    has_smooths, has_random = not all(is_variance), any(is_variance)
    what = joined(["smoothing parameters"] * has_smooths + ["random-effect variances"] * has_random)
    what = what if found.is_estimated.all() else f"other {what}"
    criterion = model.statistics.criterion[0]
    text = f"The {what} were chosen by {_CRITERIA[criterion]}"
    if criterion.endswith("ML") and not (model.likelihood.is_linear or model.correlation):
        text += " in Laplace's approximation"
    if specification.selection.gamma != 1:
        text += f", with gamma = {specification.selection.gamma:g}"
    if model.statistics.design_effects:
        text += ", with the rows counted by each term's effective sample size"
    if specification.smooths.select and has_smooths:
        text += ", with a further penalty that lets each smooth shrink to zero"
    yield f"{text}."


def _selection(model: FittedModel) -> Iterator[str]:
    if isinstance(model, SelectedModel):
        yield (
            f"The terms were chosen by stepwise {model.criterion}, which the intervals and "
            "p-values do not allow for."
        )


def _inference(model: FittedModel, choices: EffectChoices) -> Iterator[str]:
    yield from effect_sentences(choices)
    if parameter := effects_parameter(model):
        predicted = model.likelihood.predicted
        whole = f", and not directly on the response's {predicted.name}" if predicted else ""
        yield f"The effects are on {parameter_phrase(parameter)}{whole}."
    is_penalized, level = model.is_penalized, choices.level
    source = "the normal distribution" if model.test_df is None else "Student's t"
    kind = "intervals from the Bayesian covariance" if is_penalized else "Wald intervals"
    if model.is_backfitted:
        kind = "approximate intervals"
    if model.is_robust:
        kind = f"intervals are {model.covariance.description}. They"
        source += f" on {model.test_df:,.0f} df" if model.test_df else ""
    if has_own_df(model):
        source += " on Satterthwaite's df"
    text = f"The {100 * level:g}% pointwise {kind} use {source}"
    has_smooths = any(term.is_smooth or term.curves for term in model.design.terms if term.penalty)
    tuning = "the smoothness" if has_smooths or not model.design.random else "the variances"
    if is_penalized and band_for(model, level, "pointwise", None).smoothing_uncertainty:
        yield f"{text} and allow for the uncertainty of {tuning}."
    else:
        yield text + (f" and take {tuning} as known." if is_penalized else ".")
    if model.has_shapes:
        yield "They come from the covariance that the fit would have without its constraints."
    if model.design.random and choices.population is None:
        yield "Effects are conditional on the random effects, and not averaged over them."
    yield _tests(model)


def _tests(model: FittedModel) -> str:
    smooths = [t for t in contrasted_terms(model) if t.is_penalized.any() or not t.has_basis]
    if not smooths:
        return "The p-values are from Wald tests."
    if any(not term.has_basis or term.given_df is not None or term.has_shape for term in smooths):
        return "The p-values of the smooths are approximate."
    return (
        "The p-values of the smooths are approximate: those of a single term follow Wood (2013), "
        "and those of non-linearity or of several terms are from score tests."
    )
