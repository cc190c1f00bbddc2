"""The names of R's families: what each is here, or else what comes nearest."""

from splinefit.errors import SplinefitError

_SPELLINGS = {
    "Gamma": "gamma",
    "nb": "negative_binomial",
    "tw": "tweedie",
    "inverse.gaussian": "inverse_gaussian",
    "betar": "beta",
    "scat": "student_t",
    "ocat": "ordinal",
    "multinom": "multinomial",
    "gaulss": "gaussian",
    "gammals": "gamma",
}

IMPLIED_LINKS = {"gammals": "log"}

# These need a shape in R, so their bare names do not mean that it is to be estimated.
_FIXED_SHAPES = {"negbin": "NegativeBinomial(theta=...)", "Tweedie": "Tweedie(power=...)"}

_ZERO_INFLATED = (
    "family='zero_inflated_poisson' is instead a mixture, in which the Poisson gives some of the "
    "zeros too, and a formula for zero models the logit of a structural zero."
)
_OWN = "Write its log density in a subclass of splinefit.Likelihood."
_CENSORED = "For right-censored times, Surv(time, event) as the response gives a Cox model."

_NEAREST = {
    "ziP": "It is a hurdle model, whose chance of a count above zero is tied to the predictor of "
    f"the mean. {_ZERO_INFLATED}",
    "ziplss": "It is a hurdle model, whose second formula is for the cloglog of any count above "
    f"zero. {_ZERO_INFLATED}",
    "twlss": "family='tweedie' takes a second formula for phi, and estimates one power.",
    "shash": "family='box_cox_t' also takes formulas for the spread, the skewness and the tails.",
    "bcg": "family='box_cox_normal' has a Box-Cox transformation, but no censoring.",
    "BCCG": "Use family='box_cox_normal', with link='identity'.",
    "BCCGo": "Use family='box_cox_normal'.",
    "BCT": "Use family='box_cox_t', with link='identity'.",
    "BCTo": "Use family='box_cox_t'.",
    "cox.ph": "Write the response as Surv(time, event), with no weights= for the events. Its ties "
    "are those of family=splinefit.Cox(ties='breslow').",
    "cnorm": _CENSORED,
    "clog": _CENSORED,
    "cpois": "family='poisson' is for counts that are not censored.",
    "gevlss": _OWN,
    "gumbls": _OWN,
    "mvn": "Fit each response by itself, with family='gaussian'.",
    "gfam": "Fit each kind of response by itself.",
    "elf": "For a quantile, use family=splinefit.Quantile(p).",
    "elflss": "For a quantile, use family=splinefit.Quantile(p).",
}


def own_name(name: str) -> str:
    """Any name that is not R's is left as it is."""
    if name in _FIXED_SHAPES:
        raise SplinefitError(
            f"R's {name} family is family=splinefit.{_FIXED_SHAPES[name]} here. "
            "With no argument, the shape is estimated."
        )
    if name == "quantile":
        raise SplinefitError("Say which quantile, as in family=splinefit.Quantile(0.9).")
    if name in _NEAREST:
        raise SplinefitError(f"R's family {name!r} is not supported. {_NEAREST[name]}")
    return _SPELLINGS.get(name, name)
