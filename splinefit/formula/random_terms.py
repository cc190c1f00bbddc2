"""The random effects of lme4's notation, such as ``(1 + x | g)``, as factors of a formula."""

from collections.abc import Iterator
from dataclasses import replace

from splinefit.formula.spelling import written
from splinefit.formula.syntax import Call, Constant, Expression, Factor, FormulaTerm, label_of
from splinefit.records import value_record

RANDOM_EFFECTS = "<random effects>"
_PRODUCT = "<product>"


@value_record
class RandomEffects:
    """A right-hand side whose coefficients vary with each combination of the `groups`."""

    intercept: bool
    terms: tuple[FormulaTerm, ...]
    groups: tuple[Expression, ...]

    @classmethod
    def of(cls, call: Call) -> "RandomEffects":
        """The inverse of `call`."""
        options = dict(call.options)
        terms = tuple(
            FormulaTerm(tuple(Factor(label_of(inner), inner) for inner in _factors(product)))
            for product in call.arguments
        )
        return cls(options["intercept"] == Constant(True), terms, _factors(options["groups"]))

    def call(self, label: str) -> Call:
        """As an expression, so that its columns are found and its state is learned as usual."""
        products = tuple(
            Call(_PRODUCT, tuple(factor.expression for factor in term.factors), label=label)
            for term in self.terms
        )
        groups = Call(_PRODUCT, self.groups, label=label)
        options = ("intercept", Constant(self.intercept)), ("groups", groups)
        return Call(RANDOM_EFFECTS, products, options, label)

    @property
    def text(self) -> str:
        effects = [":".join(written(f.expression) for f in term.factors) for term in self.terms]
        left = " + ".join([str(int(self.intercept)), *effects])
        return f"({left} | {':'.join(map(written, self.groups))})"

    def uncorrelated(self) -> Iterator["RandomEffects"]:
        """What ``||`` stands for: each term on its own."""
        if self.intercept:
            yield replace(self, terms=())
        for term in self.terms:
            yield replace(self, intercept=False, terms=(term,))


def _factors(product: Expression) -> tuple[Expression, ...]:
    assert isinstance(product, Call)
    return product.arguments
