# Formulas for several parameters, by gamlss, pscl and mgcv. Without smooths, all are plain ML.
source("tests/r_values/common.R")
suppressMessages({library(gamlss); library(mgcv)})
set.seed(1)
n <- 200
d <- data.frame(x = round(runif(n), 3), z = round(runif(n), 3), t = sample(1:3, n, TRUE))
d$size <- signif(rBCTo(n, exp(1 + d$x), exp(-1.8 + d$z / 2), -0.7, 4), 5)
d$share <- signif(rBE(n, plogis(d$x - 1), plogis(d$z - 1.5)), 5)
d$count <- rnbinom(n, exp(2 * d$z), mu = d$t * exp(1 + d$x))
d$visits <- d$count * (runif(n) > plogis(2 * d$z - 2))
d$wave <- signif(rgamma(n, 1 / (phi <- exp(-2 + sin(5 * d$z))), scale = phi * exp(sin(4 * d$x))), 5)
new <- d[1:4, ]

by_gamlss <- function(response, family) {
  control <- gamlss.control(c.crit = 1e-9, n.cyc = 500, trace = FALSE)
  fit <- gamlss(reformulate("x", response), ~z, family = family, data = d, control = control)
  values <- lapply(setNames(nm = fit$parameters), function(name) fitted(fit, name)[1:4])
  at <- function(prefix, first) do.call(paste0(prefix, family), c(list(first), values))
  list(llf = as.numeric(logLik(fit)), mu = values$mu, median = at("q", rep(0.5, 4)),
       upper = at("q", rep(0.9, 4)))
}
by_pscl <- function(dist) {
  fit <- pscl::zeroinfl(visits ~ x + offset(log(t)) | z, d, dist = dist, reltol = 1e-15)
  list(llf = as.numeric(logLik(fit)), params = unname(coef(fit)),
       bse = unname(sqrt(diag(vcov(fit)))), mean = unname(predict(fit, new)))
}
fit <- gam(list(wave ~ s(x, k = 6), ~ s(z, k = 6)), gammals(list("identity", "identity")), d)
link <- predict(fit, new, se.fit = TRUE)

write_values(list(
  data = d,
  gamlss = list(
    box_cox_normal = by_gamlss("size", "BCCGo"), box_cox_t = by_gamlss("size", "BCTo"),
    gamma = by_gamlss("size", "GA"), inverse_gaussian = by_gamlss("size", "IG"),
    negative_binomial = by_gamlss("count", "NBI")
  ),
  zero_inflated_poisson = by_pscl("poisson"),
  zero_inflated_negative_binomial = by_pscl("negbin"),
  gammals = list(edf = sum(fit$edf), estimate = t(link$fit), std_error = t(link$se.fit))
), "distributions")
