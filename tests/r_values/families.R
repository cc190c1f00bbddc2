# Deviances, likelihoods and their conventions for prior weights, from stats and mgcv.
source(file.path("tests", "r_values", "common.R"))
library(mgcv)

x <- 1:12
w <- rep(c(1, 2, 0.5, 3), 3)
trials <- rep(c(4, 1, 10, 5), 3)
amount <- c(0.7, 2.2, 1.1, 3.5, 1.9, 5.2, 2.4, 6.6, 3.1, 9.4, 4.2, 7.7)
count <- c(1, 0, 6, 1, 0, 9, 2, 14, 3, 21, 4, 11)
share <- c(1, 0, 2, 1, 1, 1, 4, 4, 2, 1, 9, 4) / trials
sparse <- amount * (count > 0)

by_glm <- function(name, family, y, w) {
  fit <- glm(y ~ x, family = family, weights = w, control = list(epsilon = 1e-14, maxit = 100))
  list(
    family = name, link = family$link, y = y, weights = w, eta = unname(fit$linear.predictors),
    deviance = fit$deviance, log_likelihood = as.numeric(logLik(fit)),
    saturated = fix.family.ls(family)$ls(y, w, rep(1, 12), 0.7)[1]
  )
}

by_gam <- function(name, family, y) {
  fit <- gam(y ~ x, family = family, weights = w, method = "REML")
  extended <- inherits(family, "extended.family")
  list(
    family = name, link = family$link, y = y, weights = w,
    eta = as.numeric(fit$linear.predictors), deviance = fit$deviance,
    log_likelihood = as.numeric(logLik(fit)), estimate = fit$reml.scale,
    shape = if (extended) fit$family$getTheta(TRUE) else NA,
    saturated = if (extended) {
      fit$family$ls(y, w, fit$family$getTheta(), 0.7)$ls
    } else {
      fix.family.ls(family)$ls(y, w, rep(1, 12), 0.7)[1]
    }
  )
}

# mgcv's Tweedie likelihood repeats a row. Ours is its density, with the scale over the weight.
by_tweedie <- function(y) {
  fit <- by_gam("tw", tw(), y)
  summed <- function(mu, scale) {
    sum(mapply(function(y, mu, phi) ldTweedie(y, mu, p = fit$shape, phi = phi)[1], y, mu, scale / w))
  }
  fit$log_likelihood <- summed(exp(fit$eta), fit$estimate)
  fit$saturated <- summed(y, 0.7)
  fit
}

fits <- c(
  lapply(c("identity", "log", "inverse"), function(l) by_glm("gaussian", gaussian(l), amount, w)),
  lapply(c("logit", "probit", "cloglog", "cauchit"), function(l) {
    by_glm("binomial", binomial(l), share, trials)
  }),
  lapply(c("log", "sqrt"), function(l) by_glm("poisson", poisson(l), count, w)),
  lapply(c("inverse", "log"), function(l) by_glm("gamma", Gamma(l), amount, w)),
  list(
    by_glm("quasipoisson", quasipoisson(), count, w),
    by_glm("quasibinomial", quasibinomial(), share, trials),
    by_gam("gamma", Gamma("log"), amount), by_gam("nb", nb(), count), by_tweedie(sparse)
  )
)

tweedie <- expand.grid(y = c(0, 0.02, 1.3, 40), power = c(1.02, 1.5, 1.98), scale = c(0.01, 1, 20))
tweedie$log_density <- mapply(
  function(y, power, scale) ldTweedie(y, 2, p = power, phi = scale)[1],
  tweedie$y, tweedie$power, tweedie$scale
)

write_values(list(x = x, fits = fits, tweedie = as.list(tweedie)), "families")
