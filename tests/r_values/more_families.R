# Fits of the beta, scaled t, inverse Gaussian and quasi families, from mgcv.
source(file.path("tests", "r_values", "common.R"))
library(mgcv)

auto <- shipped("auto")
auto$w <- rep_len(1:3, nrow(auto))

fitted_by <- function(response, family, ours, link = family$link, w = "1") {
  formula <- paste(response, '~ s(weight, bs="cr") + year')
  auto$prior <- eval(parse(text = w), auto) + 0 * auto$w
  fit <- gam(as.formula(formula), family, auto, weights = prior, method = "REML")
  at <- predict(fit, auto[seq(1, 392, 49), ], se.fit = TRUE)
  list(
    formula = formula, family = ours, link = link, weights = if (w != "1") w else NA,
    estimate = c(at$fit), std_error = c(at$se.fit), edf = sum(fit$edf), deviance = fit$deviance,
    null_deviance = fit$null.deviance, log_likelihood = as.numeric(logLik(fit)), scale = fit$sig2,
    criterion = unname(fit$gcv.ubre),
    extra = I(if (is.null(family$getTheta)) numeric() else fit$family$getTheta(TRUE))
  )
}

write_values(list(
  fitted_by("I(mpg / 50)", betar(), "betar"),
  fitted_by("I(mpg / 50)", betar(link = "cloglog"), "beta", w = "w"),
  fitted_by("mpg", scat(min.df = 2), "scat"),
  fitted_by("mpg", scat(link = "log", min.df = 2), "student_t"),
  fitted_by("mpg", inverse.gaussian(), "inverse.gaussian"),
  fitted_by("mpg", inverse.gaussian("log"), "inverse_gaussian", w = "w"),
  fitted_by("mpg", quasi("log", "mu^2"), 'quasi(link = "log", variance = "mu^2")', NA),
  fitted_by("I(mpg / 50)", quasi("probit", "mu(1-mu)"), "quasi(probit, mu(1-mu))", NA, "w")
), "more_families")
