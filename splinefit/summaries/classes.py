"""What a summary and a paragraph of methods say of classes."""

from collections.abc import Iterator

from splinefit.likelihoods.classes import ClassFamily
from splinefit.summaries.facts import Fact
from splinefit.summaries.wording import Wording, scale_of

CUTS = (
    "The log odds of being above a cut are the linear predictor less that cut. The first is "
    "fixed, since the intercept takes its place."
)


class ClassWording(Wording):
    @property
    def _family(self) -> ClassFamily:
        assert isinstance(self.model.family, ClassFamily)
        return self.model.family

    def _kind(self) -> str:
        return self._family.name

    def _links(self) -> str:
        return f"{self.model.likelihood.link.name} link"

    def facts(self) -> Iterator[Fact]:
        yield "Classes", self._listed()

    def headings(self) -> tuple[str, ...]:
        family, names = self._family, self.model.likelihood.parameters
        if family.is_ordered:
            return ()
        return tuple(f"{name} against {family.classes[0]}" for name in names)

    def scales(self) -> list[str]:
        return [scale_of(self.model.likelihood.link)]

    def modelled(self, response: str, event: str) -> str:
        kind = "proportional odds" if self._family.is_ordered else "multinomial logistic"
        return f"{response} with a {kind} model of the classes {self._listed()}"

    def _listed(self) -> str:
        first, *others = map(str, self._family.classes)
        if self._family.is_ordered:
            return " < ".join([first, *others])
        return ", ".join([f"{first} (the reference)", *others])
