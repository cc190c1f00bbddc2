"""Make formulas at random, and damage them. Using one may raise a SplinefitError and nothing else.

python tests/benchmarks/fuzz_formulas.py SECONDS [SEED]
"""

import random
import re
import sys
import time
import traceback
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import splinefit as sf
from splinefit.formula.freezing import LEARNERS, ROW_FUNCTIONS, SEQUENCES

CONTEXT = {
    "edges": [0.2, 0.5, 0.8],
    "nothing": None,
    "halved": lambda x: x / 2,
    "side": lambda x: np.where(x > 0.5, "right", "left"),
}
NUMBERS = ["x", "x", "x", "z", "z", "n", "day", "gaps", "`a b`"]
GROUPS = ["g", "g", "flag", "level", "n"]
COLUMNS = [*NUMBERS, *GROUPS, "one"]
SMALL = ["0", "1", "2", "3", "4", "5", "7", "0.5", "-1", "TRUE", "FALSE"]
ODD = ["NULL", "NA", "Inf", "-Inf", "1e308", "1e-320", "1e15", "10^400", "2.5", "3L", "nothing"]
ODD += ['""', '"a"', '"2021-01-20"', "[]", "[[]]", "[1]", "[NULL, 3]", "c(NA, 1)", '["a", 1]']
LISTS = ["edges", "c(0, 1)", "[3, 4]", "1:4", "c(0.5, 0.5)", "seq(0, 1, length=5)", "c(-1, 2)"]
LISTS += ["[edges, NULL]", "[edges, edges]", "c(-1e308, 1e308)", "c(1e-300, 2e-300, 0.5)"]
BASES = ['"tp"', '"cr"', '"ps"', '"cc"', '"ss"', '"re"', '["cc", "tp"]', '["ss", "ps"]']
SMOOTH = {"k": SMALL, "bs": BASES, "m": SMALL, "knots": LISTS, "period": SMALL + LISTS}
SMOOTH |= {"by": COLUMNS, "lam": SMALL, "fx": SMALL}
NATURAL = {"df": SMALL, "knots": LISTS, "intercept": SMALL, "Boundary.knots": LISTS}
TERMS = {
    "s": SMOOTH | {"df": SMALL},
    "te": SMOOTH,
    "ti": SMOOTH,
    "lo": {"span": SMALL, "degree": SMALL},
    "ns": NATURAL,
    "bs": NATURAL | {"degree": SMALL},
    "poly": {"degree": SMALL, "raw": SMALL},
    "piecewise": {"knots": LISTS, "degree": SMALL, "continuity": SMALL},
    "truncated_power": {"knots": LISTS, "degree": SMALL, "natural": SMALL},
    "signal": {"k": SMALL, "bs": BASES, "lam": SMALL},
    "C": {"contr": ["Sum", "contr.poly", "Treatment(1)", "contr.treatment(2)"], "base": SMALL},
    "cbind": {},
    "offset": {},
}
SIGNATURES = {name: function.signature for name, function in ROW_FUNCTIONS.items()}
SIGNATURES |= {name: signature for name, (_, signature) in (LEARNERS | SEQUENCES).items()}
FUNCTIONS = [name for name in SIGNATURES if name[0].isalpha()]
OPERATORS = [name for name in SIGNATURES if not re.match(r"<?[A-Za-z]|!$", name)]
DEBRIS = [*"()[],~=+-*/^:.!|`'\"\\%$\0\n", "\ud800", "\N{FULLWIDTH DIGIT ONE}", "__class__", "not"]
RESPONSES = [("y", "gaussian")] * 4 + [("y > 0", "binomial"), ("n", "poisson")]


def table(n=40):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=(2, n))
    return pd.DataFrame(
        {
            "y": np.sin(5 * x) + rng.normal(0, 0.5, n),
            "x": x,
            "z": z,
            "a b": rng.normal(size=n),
            "n": rng.poisson(3, n),
            "one": 1.0,
            "gaps": np.where(z < 0.2, np.nan, rng.uniform(size=n)),
            "day": pd.date_range("2021-01-01", periods=n, tz="Europe/Paris"),
            "g": np.resize(["a", "b", "c", "b", None], n),
            "level": pd.Categorical(rng.choice([10, 20], n), [20, 10, 30]),
            "flag": rng.random(n) < 0.5,
        }
    )


def setting(rng, usual):
    if rng.random() < 0.1:
        return expression(rng, 1)
    return rng.choice(usual if rng.random() < 0.8 else ODD + LISTS)


def call(rng, name, operands, options):
    chosen = rng.sample(list(options), min(len(options), rng.choice([0, 1, 1, 2, 3])))
    settings = [f"{key}=" * (rng.random() < 0.9) + setting(rng, options[key]) for key in chosen]
    return f"{name}({', '.join(operands + settings)})"


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(rng.choice([NUMBERS, NUMBERS, NUMBERS, GROUPS, SMALL, ODD + LISTS]))
    if rng.random() < 0.3:
        return f"I({expression(rng, depth - 1)} {rng.choice(OPERATORS)} {expression(rng, 1)})"
    if rng.random() < 0.1:
        return f"{rng.choice(['halved', 'side'])}({expression(rng, depth - 1)})"
    signature = SIGNATURES[name := rng.choice(FUNCTIONS)]
    operands = [expression(rng, depth - 1) for _ in signature.operands or range(rng.randint(1, 2))]
    return call(rng, name, operands, dict.fromkeys(signature.settings, SMALL + LISTS))


def term(rng):
    if rng.random() < 0.3:
        return expression(rng, 2) if rng.random() < 0.8 else rng.choice([*COLUMNS, "0", "."])
    name = rng.choice(["s", "s", *TERMS])
    count = rng.choice([1, 2, 2] if name in ("te", "ti", "signal") else [1, 1, 1, 1, 2])
    columns = rng.sample(GROUPS if name == "C" else NUMBERS, count)
    operands = [column if rng.random() < 0.8 else expression(rng, 2) for column in columns]
    return call(rng, name, operands, TERMS[name])


def damaged(rng, text):
    pieces = re.findall(r"[\w.]+|.", text)
    start = rng.randrange(len(pieces))
    other = rng.choice([pieces, DEBRIS, ODD, COLUMNS, list(TERMS)])
    pieces[start : start + rng.choice([0, 1, 1, 3])] = rng.sample(other, rng.choice([0, 1, 1]))
    return "".join(pieces)


def problem(seed):
    """A formula and a family."""
    rng = random.Random(seed)
    response, family = rng.choice(RESPONSES)
    text = f"{response if rng.random() < 0.95 else term(rng)} ~ {term(rng)}"
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        text += rng.choice([" + "] * 8 + [" * ", ":", " / ", " - ", " %in% "]) + term(rng)
    return damaged(rng, text) if rng.random() < 0.2 else text, family


def attempt(formula, family, data):
    """Whether the formula gives a fit. No warning of NumPy's may come out either."""
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", sf.FitWarning)
        try:
            sf.design(formula, data, context=CONTEXT).matrix(data)
            fit = sf.gam(formula, data, family=family, context=CONTEXT)
        except sf.SplinefitError:
            return False
        assert np.isfinite(fit.fittedvalues.dropna()).all() and np.isfinite(fit.edf).all()
        str(fit.summary())
    return True


def main(seconds, seed=0):
    """The first formula that fails at each line of the package is shown."""
    outcomes, places, data, end = Counter(), set(), table(), time.monotonic() + seconds
    while time.monotonic() < end:
        formula, family = problem(seed := seed + 1)
        try:
            outcomes["fitted" if attempt(formula, family, data) else "refused"] += 1
        except Exception as error:
            outcomes["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f"{f.filename.rpartition('splinefit/')[2]}:{f.lineno}" for f in frames]
            ours = [line for line in lines if not line.startswith("/")] or lines
            if ours[-1] not in places:
                places.add(ours[-1])
                print(seed, ascii(formula), family, ours[-1], repr(error)[:100], flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
