"""What the estimates in a table of effects are, in words."""

from collections.abc import Iterator

from splinefit.likelihoods.classes import ClassFamily
from splinefit.plots.wording import link_scale, subject
from splinefit.prediction.contrasts import Measure
from splinefit.prediction.effects.table import EffectChoices
from splinefit.terms.phrases import joined


def measure_name(measure: Measure) -> str:
    """Such as "odds ratio"."""
    model = measure.model
    if measure.ratio or measure.scale == "link":
        return measure.ratio or f"difference in {link_scale(model)}"
    return f"difference in {'probability of ' * model.family.takes_trials}{subject(model)}"


def effect_sentences(choices: EffectChoices) -> Iterator[str]:
    model, population = choices.measure.model, choices.population
    start = f"Each effect is the {measure_name(choices.measure)} between two values of a variable"
    if population is None:
        yield f"{start}, with the others held fixed."
    else:
        yield (
            f"{start}, from predictions averaged over {population.description} (regression "
            "standardisation), with errors by the delta method that take those rows as fixed."
        )
        if choices.steps.keys() - choices.ref.keys():
            yield "A step for which no values are shown starts at each row's own value."
        if model.design.random:
            yield "Each row keeps the predicted random effects of any groups that it is in."
    if isinstance(family := model.family, ClassFamily) and not model.quantity:
        against = f"each class against {family.classes[0]}"
        which = "a higher class, at any cut" if family.is_ordered else against
        yield f"The odds are those of {which}."
    if choices.by:
        yield (
            f"Subgroups of {joined([model.label_of(name) for name in choices.by])} were compared "
            "by a test of all of a variable's interaction terms with them, and by a Wald test "
            "that the effects shown are equal."
        )
