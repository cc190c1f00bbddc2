"""How often `fit.effects()` rejects a true null at the 5% level, for a variable in several terms.

python tests/benchmarks/variable_tests.py [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd

import splinefit as sf

NULLS = [
    ("y ~ g + s(x, by=g)", "g", ["p_overall"]),
    ("y ~ s(x) + g + s(z, by=g)", "z", ["p_overall", "p_nonlinear"]),
    ("y ~ s(x) + s(z) + ti(x, z)", "z", ["p_overall", "p_nonlinear"]),
    ("y ~ te(x, z)", "z", ["p_overall", "p_nonlinear"]),
]


def sample(seed, n=300):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "g": rng.choice(list("abc"), n)})
    return data.assign(y=rng.normal(np.sin(6 * data["x"]), 0.5))


if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 400
    for formula, variable, tests in NULLS:
        tables = pd.concat(
            sf.gam(formula, sample(seed)).effects().drop_duplicates("variable")
            for seed in range(replicates)
        )
        rates = (tables.loc[tables["variable"] == variable, tests] < 0.05).mean()
        print(f"{formula:30}{variable}  {rates.round(3).to_dict()}")
