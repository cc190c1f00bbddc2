"""Series, panels and exposures whose faults are known, and what `check` finds in them."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def autoregression(rng, shape, rho):
    """Of variance 1, along the last axis."""
    *others, length = np.atleast_1d(shape)
    noise = rng.normal(size=(*others, length + 200))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[..., 200:]


def series(rng, errors):
    """In time order. `mean` is the truth."""
    day = np.arange(len(errors))
    mean = np.sin(3 * day / len(day))
    return pd.DataFrame({"day": day, "x": rng.random(len(day)), "mean": mean, "y": mean + errors})


def panel(rng, *, subjects=40, visits=8, rho=0.0, levels=1.0, slopes=0.0):
    """In no order. `arm` has no effect."""
    ids, day = np.divmod(np.arange(subjects * visits), visits)
    x, own = rng.random(len(ids)), rng.normal(size=(2, subjects))[:, ids]
    errors = autoregression(rng, (subjects, visits), rho).ravel()
    y = x + day / visits + levels * own[0] + slopes * own[1] * day / visits + errors
    data = pd.DataFrame({"id": ids, "day": day, "x": x, "arm": ids % 2, "y": y})
    return data.sample(frac=1, random_state=rng)


def person_time(rng, n, log_rate=lambda x: x - 1):
    x, censored = rng.random(n), rng.exponential(2, n)
    wait = rng.exponential(np.exp(-log_rate(x)))
    return pd.DataFrame({"x": x, "years": np.minimum(wait, censored), "y": (wait < censored) * 1})


def claims(rng, n, frailty=1.0):
    """Rare counts, over exposures that span several powers of ten."""
    x, years = rng.random(n), np.exp(rng.normal(-1, 2, n))
    return pd.DataFrame({"x": x, "years": years, "y": rng.poisson(frailty * years * np.exp(x - 2))})


def checks_fired(fit, **options):
    return set(fit.check(**options).findings["check"])


def row_of(fit, check, **options):
    table = fit.check(**options).table
    return table[table["check"] == check].iloc[0]
