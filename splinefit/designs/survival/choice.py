"""The likelihood that ``Surv()`` or ``strata()`` selects."""

from dataclasses import replace

from splinefit.designs.specification import Specification
from splinefit.errors import SplinefitError
from splinefit.formula.survival import has_times, strata_of
from splinefit.formula.syntax import FormulaTerm, response_of
from splinefit.likelihoods import Likelihood, response_model
from splinefit.likelihoods.families.binomial import Binomial
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.parameters import likelihood_of
from splinefit.likelihoods.survival.families import (
    ConditionalBinomial,
    ConditionalLikelihood,
    Cox,
    PartialLikelihood,
)


def with_own_likelihood(specification: Specification) -> Specification:
    """As it is, unless its formula or its family compares rows in sets."""
    formula, family = specification.formula, specification.likelihood.family
    strata = [own for each in specification.formulas for own in strata_of(each)]
    likelihood: Likelihood
    if has_times(formula):
        likelihood = PartialLikelihood(_cox(specification))
    elif isinstance(family, Cox):
        raise SplinefitError(
            "The Cox model needs times and events, and the response is "
            f"{response_of(formula).label}. Write Surv(time, event) on the left, with no weights= "
            "for the events; or choose another family."
        )
    elif strata:
        _require_logistic(specification, strata[0].label)
        likelihood = ConditionalLikelihood()
    elif isinstance(family, ConditionalBinomial):  # refitted without its strata
        return replace(specification, likelihood=likelihood_of(response_model("binomial", None)))
    else:
        return specification
    _refuse_options(specification, likelihood.title)
    # As in R, factors are coded as beside an intercept, and any use of strata() stratifies.
    terms = dict.fromkeys([*(FormulaTerm((own,)) for own in strata), *formula.terms])
    if len(terms) > len(formula.terms) or not formula.intercept:
        formula = replace(formula, intercept=True, terms=tuple(terms))
    return replace(specification, likelihood=likelihood, formulas=(formula,))


def _cox(specification: Specification) -> Cox:
    family, link = specification.likelihood.family, specification.likelihood.link.name
    if isinstance(family, Cox):
        return family
    is_default = isinstance(family, Gaussian) and link in ("identity", "log")
    if not (is_default or isinstance(family, ConditionalBinomial)):
        raise SplinefitError(
            f"{response_of(specification.formula).label} selects the Cox model, which cannot have "
            f"the {family.name} family with the {link} link. Leave out family= and link=, or use "
            'family=sf.Cox(ties="breslow").'
        )
    return Cox()


def _require_logistic(specification: Specification, label: str) -> None:
    family, link = specification.likelihood.family, specification.likelihood.link.name
    if not (isinstance(family, ConditionalBinomial) or (family == Binomial() and link == "logit")):
        raise SplinefitError(
            f'{label} is for a Surv() response, or for matched sets with family="binomial" and '
            f"the logit link. With the {family.name} family and the {link} link, make it a factor "
            "or a random effect."
        )


def _refuse_options(specification: Specification, title: str) -> None:
    if len(specification.formulas) > 1:
        raise SplinefitError(f"A {title} has one formula. Give one.")
    if specification.correlation is not None:
        raise SplinefitError(
            f"A {title} has no errors for correlation= to describe. For dependent rows use "
            "cluster=, or a random effect such as (1 | id)."
        )
    if (name := specification.sampling.cov_type) in ("HC2", "HC3"):
        raise SplinefitError(
            f'cov_type="{name}" is for independent rows, and a {title} compares its rows with '
            'each other. Use "HC0", which is robust=TRUE in R\'s coxph, or "HC1".'
        )
