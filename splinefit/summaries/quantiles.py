"""The words for a quantile regression."""

from collections.abc import Iterator

from splinefit.summaries.numbers import significant
from splinefit.summaries.wording import Wording


class QuantileWording(Wording):
    def title(self, *, is_additive: bool, is_mixed: bool) -> str:
        title = f"{'Additive' if is_additive else 'Linear'} quantile regression"
        return title + " with random effects" * is_mixed

    def fitting(self) -> str:
        return "smoothed pinball loss"

    def statistics(self) -> Iterator[str]:
        if self.model.response.weights is None:
            found = self.model.statistics
            yield f"mean pinball loss {significant(found.deviance / (2 * found.n_rows))}"

    def modelled(self, response: str, event: str) -> str:
        return (
            f"the {self.model.family.name} of {response} with no assumed distribution and "
            "calibrated bands (Fasiolo and others 2021)"
        )
