# A cubic regression spline with a knot at every distinct x is the smoothing spline.
source("tests/r_values/common.R")
library(mgcv)

wage <- shipped("wage")
knots <- list(age = sort(unique(wage$age)))
at <- data.frame(age = c(12, 18, 25.5, 40, 62.3, 78.5, 80, 90))

fitted_curve <- function(response, family, method) {
  wage$y <- response
  fit <- gam(y ~ s(age, bs = "cr", k = length(knots$age)), family, wage, knots = knots, method = method)
  curve <- predict(fit, at, se.fit = TRUE)
  list(df = sum(fit$edf), deviance = deviance(fit), link = c(curve$fit), std_error = c(curve$se.fit))
}

write_values(list(
  at = at$age,
  gaussian = list(REML = fitted_curve(wage$wage, gaussian, "REML")),
  binomial = list(
    REML = fitted_curve(wage$wage > 150, binomial, "REML"),
    GCV = fitted_curve(wage$wage > 150, binomial, "GCV.Cp")
  ),
  gamma = list(GCV = fitted_curve(wage$wage, Gamma("log"), "GCV.Cp"))
), "spline_smoother")
