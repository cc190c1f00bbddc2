"""The words that depend on the kind of model. These suit one with a distribution for each row."""

import math
import re
from collections.abc import Iterator

from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.likelihoods.links import Link
from splinefit.records import record
from splinefit.summaries.facts import Fact
from splinefit.summaries.numbers import decimals, df_text, significant
from splinefit.terms.phrases import joined

_EFFECTS = {"logit": "as log odds", "log": "on the log scale", "identity": ""}
_SURNAMES = re.compile(r"\b(gaussian|poisson|student|tweedie)\b")


@record
class Wording:
    model: FittedModel

    def title(self, *, is_additive: bool, is_mixed: bool) -> str:
        words = [self._kind(), "additive" if is_additive else "linear"]
        return " ".join([*words, "mixed model" if is_mixed else "model"]).strip().capitalize()

    def _kind(self) -> str:
        likelihood = self.model.likelihood
        if len(self.model.design.predictors) == 1:
            return "generalized" * (not likelihood.is_linear)
        return "location-scale" if likelihood.parameters[1:] == ("sigma",) else "distributional"

    def family(self) -> str:
        return f"{self.model.family.description}, {self._links()}"

    def _links(self) -> str:
        likelihood = self.model.likelihood
        if len(likelihood.links) == 1:
            return f"{likelihood.link.name} link"
        pairs = zip(likelihood.links, likelihood.parameters, strict=True)
        return joined([f"{link.name} link for {parameter}" for link, parameter in pairs])

    def facts(self) -> Iterator[Fact]:
        """Of the response."""
        yield from ()

    def fitting(self) -> str:
        """What the coefficients maximize, apart from any penalty."""
        if self.model.likelihood.is_linear:
            return "generalized least squares" if self.model.correlation else "least squares"
        return "maximum likelihood" if self.model.has_likelihood else "quasi-likelihood"

    def deviance(self) -> str:
        model, statistics = self.model, self.model.statistics
        deviance, null = 0.0 if is_exact(model) else statistics.deviance, statistics.null_deviance
        text = f"{significant(deviance, 5)} on {df_text(model.df_resid)} residual df"
        if null <= 2 * statistics.deviance and is_exact(model):  # a constant response
            return text
        explained = decimals(100 * (1 - deviance / null) if null else 0.0, 1)
        return f"{text}; {explained}% of the null deviance, {significant(null, 5)}, is explained"

    def statistics(self) -> Iterator[str]:
        """Of how closely the model follows its rows."""
        model, found, is_linear = self.model, self.model.statistics, self.model.likelihood.is_linear
        if is_linear:
            null_scale = found.null_deviance / (found.n_rows - model.predictor.has_intercept)
            unexplained = found.deviance / model.df_resid / null_scale
            yield f"adjusted R-squared {decimals(1 - unexplained, 3)}"
        if model.likelihood.known_scale is None:
            sd = f" (residual sd {significant(math.sqrt(model.scale))})" * is_linear
            yield f"scale {significant(model.scale)}{sd}"
        elif (stated := model.family._stated_scale(model.scale)) != model.scale:
            yield f"scale {significant(stated)} (sigma {significant(math.sqrt(stated))})"

    def headings(self) -> tuple[str, ...]:
        """For the tables of each linear predictor, unless there is one that needs no name."""
        names = self.model.likelihood.parameters
        return names if len(names) > 1 else ()

    def scales(self) -> list[str]:
        """Of the coefficients. That of the identity link goes without saying."""
        likelihood = self.model.likelihood
        scales = zip(likelihood.parameters, map(scale_of, likelihood.links), strict=True)
        is_one = len(likelihood.parameters) == 1
        return [own if is_one else f"with those of {name} {own}" for name, own in scales if own]

    def modelled(self, response: str, event: str) -> str:
        """What follows "We modelled", from the names of the response and of any event."""
        name = _SURNAMES.sub(lambda found: found[0].capitalize(), self.model.family.description)
        return f"{response} with the {name} family and the {self._links()}"

    def sentences(self) -> Iterator[str]:
        """They follow the one that names the model."""
        yield from ()


def scale_of(link: Link) -> str:
    return _EFFECTS.get(link.name, f"on the {link.name} scale")
