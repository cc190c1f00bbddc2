"""Fit the Wage model, print its summary and draw its terms in wage.png."""

import splinefit as sf

fit = sf.gam("wage ~ ns(age, df=4) + s(year) + C(education)", sf.datasets.load("wage"))
print(fit.summary())
fit.plot().savefig("wage.png")
