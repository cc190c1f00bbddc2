"""How each Python package fits a job and summarises it, and how it predicts.

Each function imports its package and gives `fit(data)` and `predict(fitted, new)`. A prediction
is the linear predictor and, where the answer may serve as the exact one, its standard error.
"""

import numpy as np


def splinefit_call(job):
    """The formula and the options. R's call is in speed.R."""
    import splinefit as sf

    right, response = job["right_side"], job["response"]
    if job["method"] != "gam":
        return f"y ~ {right}", {}
    if response == "location_scale":
        mean, sigma = right.rsplit(" + ", 1)
        return [f"y ~ {mean}", f"sigma ~ {sigma}"], {}
    if response == "cox":
        return f"Surv(y, event) ~ {right}", {}
    if response == "serial":
        return f"y ~ {right}", {"correlation": sf.AR1()}
    if response == "weighted_tweedie":
        return f"y ~ {right}", {"family": "tweedie", "weights": "weight"}
    return f"y ~ {right}", {"family": response}


def splinefit(job):
    import splinefit as sf

    formula, options = splinefit_call(job)

    def fit(data):
        fitted = getattr(sf, job["method"])(formula, data, **options)
        str(fitted.summary())
        return fitted

    def predict(fitted, new):
        table = fitted.predictions(new, **({"scale": "link"} if job["method"] == "gam" else {}))
        return table["estimate"], table["std_error"]

    return fit, predict


def pygam(job):
    """P-splines of the same size, with one lambda for all terms from the default grid."""
    import pygam as pg

    names = job["predictors"]
    model = pg.LogisticGAM if job["response"] == "binomial" else pg.LinearGAM

    def fit(data):
        terms = [
            (pg.te if kind == "te" else pg.s)(*map(names.index, columns), n_splines=k)
            for kind, columns, k in job["terms"]
        ]
        fitted = model(sum(terms[1:], terms[0]))
        fitted.gridsearch(data[names].to_numpy(), data["y"].to_numpy(), progress=False)
        fitted.summary()
        return fitted

    def predict(fitted, new):
        return fitted.link.link(fitted.predict_mu(new[names].to_numpy()), fitted.distribution), None

    return fit, predict


def whittaker(job):
    """The fit alone, since BigGAM's summary raises an error in version 0.2.0."""
    import whittaker as wk

    family = wk.Binomial if job["response"] == "binomial" else wk.Gaussian

    def arrays(data):
        return {name: np.asarray(data[name]) for name in data}

    def fit(data):
        return wk.BigGAM(f"y ~ {job['right_side']}", family()).fit(arrays(data))

    return fit, lambda fitted, new: (
        fitted.predict(arrays(new), type="link").linear_predictor,
        None,
    )


def mssm(job):
    """P-splines of the same size."""
    from mssm import models as m

    family = m.Binomial if job["response"] == "binomial" else m.Gaussian

    def term(kind, columns, k):
        if kind == "re":
            return m.ri(columns[0])
        return m.f(columns, te=True, nk=k) if kind == "te" else m.f(columns, nk=k - 1)

    def with_text(data):
        return data.astype(dict.fromkeys(job["factors"], str)).astype(
            dict.fromkeys(job["factors"], object)
        )

    def fit(data):
        terms = [m.i(), *(term(*described) for described in job["terms"])]
        fitted = m.GAMM(m.Formula(m.lhs("y"), terms, data=with_text(data)), family())
        fitted.fit(method="Chol", progress_bar=False, n_cores=job["threads"])
        fitted.print_smooth_terms()
        return fitted

    return fit, lambda fitted, new: (fitted.predict(None, with_text(new))[0], None)
