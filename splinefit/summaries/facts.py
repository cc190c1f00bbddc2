"""What the summary of every kind of fit says of its data."""

from collections.abc import Iterator

from splinefit.designs.response import Response
from splinefit.designs.specification import Specification

Fact = tuple[str, str]


def data_facts(
    specification: Specification, response: Response, n_rows: int, n_dropped: int, family: str = ""
) -> Iterator[Fact]:
    for formula in specification.formulas:
        yield "Formula", " ".join(formula.text.split())
    if labels := [
        f"{name}: {label}"
        for name, label in specification.labels.items()
        if name in specification.columns or name == response.label
    ]:
        yield "Labels", "; ".join(labels)
    if len(response.outcomes) == 2:
        yield "Event", f"counted by {response.event}, against {response.outcomes[1].label}"
    elif response.event is not None:
        yield "Event", f"{response.event_label} is {response.event}"
    if family:
        yield "Family", family
    if specification.has_given_weights:
        yield "Weights", "given for each row"
    elif response.weights is not None:
        yield (
            "Weights",
            response.weights.label + ", for sampling" * specification.sampling.is_survey,
        )
    dropped = f"{n_dropped:,} dropped for missing values" if n_dropped else "none dropped"
    yield "Rows", f"{n_rows:,} used, {dropped}"
