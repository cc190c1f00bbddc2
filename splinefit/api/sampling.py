"""`Survey`, and the options that say how the rows were sampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from splinefit.api.arguments import public
from splinefit.api.inputs import weights_expression
from splinefit.designs.specification import Sampling, Specification
from splinefit.errors import SplinefitError, require_choice
from splinefit.formula import columns_used
from splinefit.formula.syntax import Expression

_COV_TYPES = ("HC0", "HC1", "HC2", "HC3")


@dataclass(frozen=True, kw_only=True)
class Survey:
    """The design of a complex survey, for ``gam(..., survey=)``.

    Each part is a column's name or an expression of columns, and may be left out.

    Parameters
    ----------
    weights : str, optional
        The sampling weights. Only their ratios count. For a subpopulation keep all the rows, and
        give the others a weight of zero, as in ``"weight * (age >= 65)"``.
    clusters : str, optional
        The primary sampling units, which are taken to be nested in the strata and drawn with
        replacement. By default each row is one.
    strata : str, optional
        The strata, each of which needs two clusters or more. By default there is one.
    """

    weights: str | None = None
    clusters: str | None = None
    strata: str | None = None

    @public
    def __init__(
        self, *, weights: str | None = None, clusters: str | None = None, strata: str | None = None
    ) -> None:
        vars(self).update(weights=weights, clusters=clusters, strata=strata)


def with_sampling(
    specification: Specification,
    data: object,
    context: Mapping[str, object] | None,
    *,
    cov_type: Any = ...,
    cluster: Any = ...,
    survey: Any = ...,
) -> Specification:
    """With the user's options. One that is left out stays as the specification has it."""

    def column(option: str, text: object) -> Expression | None:
        if not isinstance(text, str | None):
            raise SplinefitError(
                f"{option}= takes a column's name, not {type(text).__name__}. Put those values in "
                'the data. For the combinations of two columns write "interaction(a, b)".'
            )
        expression = weights_expression(text, data, context)
        if expression is not None and not columns_used(expression):
            raise SplinefitError(f"{option}={text!r} uses no column of the data. Name one.")
        return expression

    sampling, weights = specification.sampling, specification.weights
    if sampling.is_survey and survey is not ...:
        sampling, weights = Sampling(), None
    if sampling.is_survey and not {cov_type, cluster} <= {..., None}:
        raise _twice()
    if not sampling.is_survey:
        if cov_type is not ...:
            sampling = replace(sampling, cov_type=_cov_type(cov_type))
        if cluster is not ...:
            sampling = replace(sampling, cluster=column("cluster", cluster))
    if survey is not None and survey is not ...:
        _require_alone(survey, sampling, weights)
        weights, clusters, strata = (column(name, text) for name, text in vars(survey).items())
        sampling = Sampling(cluster=clusters, strata=strata, is_survey=True)
    if sampling.cluster is not None and sampling.cov_type in ("HC2", "HC3"):
        raise SplinefitError(
            f'cov_type="{sampling.cov_type}" is for independent rows. With cluster= leave it out, '
            'or use "HC1" for the correction that Stata makes.'
        )
    return replace(specification, sampling=sampling, weights=weights)


def _cov_type(name: object) -> str:
    if name is None or name == "nonrobust":  # statsmodels' word for the default
        return ""
    if name == "cluster":
        raise SplinefitError('For clusters, give their column as cluster="id", with no cov_type=.')
    require_choice("cov_type", name, _COV_TYPES)
    return str(name)


def _require_alone(survey: object, sampling: Sampling, weights: Expression | None) -> None:
    if not isinstance(survey, Survey):
        raise SplinefitError(
            f"survey= takes a splinefit.Survey, not {type(survey).__name__}. Write "
            'survey=sf.Survey(weights="w", clusters="psu", strata="stratum").'
        )
    if sampling.is_robust:
        raise _twice()
    if weights is not None:
        raise survey_has_weights()


def _twice() -> SplinefitError:
    return SplinefitError(
        "survey= gives its own covariance, so it cannot go with cov_type= or cluster=. Give any "
        "clusters as Survey(clusters=...)."
    )


def survey_has_weights() -> SplinefitError:
    return SplinefitError(
        "A survey's weights go in Survey(weights=...), and weights= stays None. For binomial "
        "trials write cbind(yes, no), and for an exposure use an offset."
    )
