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
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from caps import cap_memory, capped

import splinefit as sf
from splinefit.formula.freezing import LEARNERS, ROW_FUNCTIONS, SEQUENCES

CONTEXT = {
    "edges": [0.2, 0.5, 0.8],
    "nothing": None,
    "ring": {"a": ["b"], "b": ["a", "c"], "c": ["b"]},
    "pairs": lambda x: np.column_stack([x, x * x]),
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
SPLINES = ["tp", "cr", "ts", "cs", "ps", "bs", "ad", "cc", "cp", "ss", "ds", "gp", "sos"]
BASES = [*(f'"{name}"' for name in SPLINES), '["cc", "tp"]', '["ss", "ps"]', 'c("tp", "gp")']
OF_GROUPS = ['"re"', '"fs"', '"sz"', '"mrf"', 'c("cr", "re")', 'c("mrf", "cr")', 'c("re", "re")']
SHAPES = ['"increasing"', '"decreasing"', '"convex"', 'c("concave", "increasing")']
EXTRAS = ["ring", '"cr"', 'list(bs="ps")', "list(nb=ring)", "list(max.knots=9, seed=1)", "list()"]
SMOOTH = {"k": SMALL, "bs": BASES, "m": SMALL + LISTS, "knots": LISTS, "period": SMALL + LISTS}
SMOOTH |= {"by": [*COLUMNS, "g:flag", "ordered(g)", "cbind(x, z)"], "lam": SMALL, "fx": SMALL}
SMOOTH |= {"sp": SMALL + LISTS, "id": SMALL, "pc": SMALL + LISTS, "xt": EXTRAS}
TENSOR = SMOOTH | {"d": ["c(1, 1)", "2", "c(2, 1)"], "np": SMALL, "mc": SMALL + LISTS}
NATURAL = {"df": SMALL, "knots": LISTS, "intercept": SMALL, "Boundary.knots": LISTS}
TERMS = {
    "s": SMOOTH | {"df": SMALL, "shape": SHAPES},
    "te": TENSOR,
    "ti": TENSOR,
    "t2": TENSOR | {"full": SMALL, "ord": SMALL + LISTS},
    "lags": {"time": ["t", "day", "n"], "by": GROUPS, "k": SMALL, "bs": BASES, "pc": SMALL},
    "rcs": {"parms": SMALL + LISTS},
    "lsp": {"parms": SMALL + LISTS},
    "pol": {"parms": SMALL},
    "polym": {"degree": SMALL, "raw": SMALL},
    "catg": {},
    "strata": {},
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
DEBRIS += ["||", "::", "d$", "np.", "mgcv::", "[, 1]", "[-1]", "[2:3]", "Surv", "#"]
LAGS = ["0:2", "1", "1:3", "c(0, 2)", "c(2, 0, 2)"]
MATRICES = ["cbind(x, z)", "cbind(z, n, x)", "0:1", "pairs(x)"]
RESPONSES = [("y", "gaussian")] * 5 + [("y > 0", "binomial"), ("n", "poisson")]
RESPONSES += [("Surv(z, flag)", "cox"), ("Surv(x - 1, z, event=flag)", "cox")]
RESPONSES += [("cut(y, 3)", "ordinal"), ("g", "multinomial")]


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
            "t": np.arange(n),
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
        return f"{rng.choice(['halved', 'side', 'pairs'])}({expression(rng, depth - 1)})"
    if rng.random() < 0.1:
        return f"{expression(rng, depth - 1)}[{rng.choice(['', ', '])}{setting(rng, SMALL)}]"
    signature = SIGNATURES[name := rng.choice(FUNCTIONS)]
    operands = [expression(rng, depth - 1) for _ in signature.operands or range(rng.randint(1, 2))]
    name = rng.choice(["np.", "pd.", "base::"]) * (rng.random() < 0.1) + name
    return call(rng, name, operands, dict.fromkeys(signature.settings, SMALL + LISTS))


def random_effects(rng):
    effects = rng.choices(["0", "1", "1", *COLUMNS, term(rng)], k=rng.choice([1, 1, 2, 3]))
    groups = rng.choices([*GROUPS, *GROUPS, expression(rng, 1)], k=rng.choice([1, 1, 2]))
    left, right = rng.choice("+++*:-").join(effects), rng.choice("//::+*").join(groups)
    return f"({left} {rng.choice(['|', '|', '||'])} {right})"


def operand(rng, name, column):
    if name in ("s", "te", "ti", "t2") and rng.random() < 0.15:
        return rng.choice([*MATRICES, f"lags({column}, {setting(rng, LAGS)})"])
    return column if rng.random() < 0.85 else expression(rng, 2)


def term(rng):
    if rng.random() < 0.2:
        return expression(rng, 2) if rng.random() < 0.8 else rng.choice([*COLUMNS, "0", "."])
    if rng.random() < 0.15:
        return random_effects(rng)
    name = rng.choice(["s"] * 7 + ["te", "lags", *TERMS])
    count = rng.choice([1, 2, 2, 3] if name in ("te", "ti", "t2", "signal") else [1, 1, 1, 1, 2])
    columns = rng.sample(GROUPS if name in ("C", "catg", "strata") else NUMBERS, count)
    operands = [operand(rng, name, column) for column in columns]
    if name == "lags":
        operands[1:] = [setting(rng, LAGS)]
    elif "pc" in TERMS[name] and rng.random() < 0.3:
        operands[rng.choice([0, 1]) :] = [rng.choice(GROUPS), f"bs={rng.choice(OF_GROUPS)}"]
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
    text = damaged(rng, text) if rng.random() < 0.15 else text
    if family == "gaussian" and rng.random() < 0.1:
        return [text, f"{rng.choice(['', 'sigma', 'sigma', 'x'])} ~ {term(rng)}"], family
    return text, family


def attempt(formula, family, data):
    """Whether the formula gives a fit. No warning of NumPy's may come out either."""
    with warnings.catch_warnings(action="error"), capped(10), TemporaryDirectory() as folder:
        warnings.simplefilter("ignore", sf.FitWarning)
        with suppress(sf.SplinefitError):
            sf.design(formula, data, context=CONTEXT).matrix(data)
        try:
            fit = sf.gam(formula, data, family=family, context=CONTEXT)
        except sf.SplinefitError:
            return False
        assert not fit.fittedvalues.isin([-np.inf, np.inf]).any() and np.isfinite(fit.edf).all()
        fit.save(path := Path(folder, "model"))
        assert str(sf.load(path, context=CONTEXT).summary()) == str(fit.summary())
    return True


def main(seconds, seed=0):
    """The first formula that fails at each line of the package is shown."""
    cap_memory()
    outcomes, places, data = Counter(), set(), table()
    while time.process_time() < seconds:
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
                print(seed, ascii(formula), family, ours[-1], repr(error)[:200], flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
