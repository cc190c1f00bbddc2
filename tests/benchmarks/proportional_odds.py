"""How often the check of proportional odds fires, when they hold and when they do not.

    python tests/benchmarks/proportional_odds.py [FITS]

A factor's log odds ratio runs from 1 - gap / 2 at the first cut to 1 + gap / 2 at the last.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import splinefit as sf

SETTINGS = [
    # rows, classes, gap, rows in a cluster
    (100, 4, 0.0, 1),
    (500, 3, 0.0, 1),
    (500, 7, 0.0, 1),
    (500, 4, 0.0, 5),
    (500, 4, 1.0, 1),
]


def sample(rng, n_rows, n_classes, gap, size):
    ids = np.arange(n_rows) // size
    x, z, g = rng.uniform(size=n_rows), rng.normal(size=n_rows), rng.integers(2, size=n_rows)[ids]
    shifts = np.outer(g - 0.5, 1 + gap * np.linspace(-0.5, 0.5, n_classes - 1))
    cuts = np.linspace(-1.5, 1.5, n_classes - 1) - shifts
    # Half the rows of a cluster share one error, which leaves each row's own distribution as it is.
    own, shared = rng.logistic(size=(2, n_rows))
    latent = np.sin(5 * x) + z / 2 + np.where(rng.random(n_rows) < 0.5, shared[ids], own)
    return pd.DataFrame(
        {"y": (latent[:, None] > cuts).sum(axis=1), "x": x, "z": z, "g": g, "id": ids}
    )


def main(n_fits=200):
    print("rows classes gap cluster  fired  p < 0.05, by term")
    for number, setting in enumerate(SETTINGS):
        rng, tables = np.random.default_rng(number), []
        for _ in range(n_fits):
            options = {"cluster": "id"} if setting[3] > 1 else {}
            fit = sf.gam(
                "y ~ s(x, k=6) + z + g", sample(rng, *setting), family="ordinal", **options
            )
            tables.append(fit.check().table.query("check == 'proportional odds'"))
        fired = np.mean([table["fired"].any() for table in tables])
        small = pd.concat(tables).groupby("term")["p_value"].agg(lambda p: (p < 0.05).mean())
        print("{:4} {:7} {:3} {:7}".format(*setting), f"{fired:6.1%} ", small.round(3).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore", sf.FitWarning)
    main(*map(int, sys.argv[1:]))
