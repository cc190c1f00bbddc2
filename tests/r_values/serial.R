# Models with AR(1) errors, on simulated series with gaps.
source("tests/r_values/common.R")
library(splines)
library(nlme)
set.seed(3)
errors <- function(rho, sd) as.vector(replicate(30, arima.sim(list(ar = rho), 14, sd = sd)))
d <- data.frame(id = rep(1:30, each = 14), t = 1:14, x = round(runif(420), 3), w = sample(3, 420, TRUE))
d$y <- round(sin(4 * d$x) + d$t / 10 + rnorm(30)[d$id] + errors(0.5, 0.6) / sqrt(d$w), 3)
d$swing <- round(d$x + errors(-0.5, 1), 3)
d$count <- rpois(420, exp(2 + sin(3 * d$x) + errors(0.7, 0.2)))
d$u <- round(d$t + runif(420, 0, 0.8), 3)
d <- d[runif(420) < 0.85, ]
d$v <- 1 / d$w
d$starts <- !duplicated(d$id)
new <- d[seq(1, nrow(d), 29), ]

rho_of <- function(fit) unname(coef(fit$modelStruct$corStruct, unconstrained = FALSE))
of_gls <- function(formula, correlation, ...) {
  fit <- gls(formula, d, correlation, ...)
  list(
    rho = rho_of(fit), params = unname(coef(fit)), bse = unname(sqrt(diag(vcov(fit)))),
    scale = fit$sigma^2, criterion = -as.numeric(logLik(fit)), aic = AIC(fit),
    interval = unname(intervals(fit)$corStruct[c(1, 3)]),
    whitened = head(as.vector(residuals(fit, type = "normalized")) * fit$sigma, 30)
  )
}
of_gam <- function(fit, rho) {
  found <- predict(fit, new, se.fit = TRUE)
  list(rho = rho, estimate = as.vector(found$fit), std_error = as.vector(found$se.fit), edf = sum(fit$edf))
}
of_gamm <- function(formula, ...) {
  fit <- mgcv::gamm(formula, data = d, correlation = corAR1(form = ~ t | id), verbosePQL = FALSE, ...)
  of_gam(fit$gam, rho_of(fit$lme))
}
of_bam <- function(formula, ...) of_gam(do.call(mgcv::bam, list(formula, data = d, rho = 0.4, ...)), 0.4)

within <- corAR1(form = ~ t | id)
mixed <- lme(y ~ ns(x, 3) + t, d, ~ 1 | id, within)
by_ml <- lapply(c(y ~ x, y ~ x + t), function(formula) gls(formula, d, within, method = "ML"))
write_values(list(
  data = d, new = new,
  gls = list(
    gaps = of_gls(y ~ ns(x, 3) + t, within),
    rows = of_gls(y ~ ns(x, 3) + t, corAR1(form = ~ 1 | id)),
    weights = of_gls(y ~ ns(x, 3) + t, within, weights = ~v),
    negative = of_gls(swing ~ x, within)
  ),
  ml = of_gls(y ~ ns(x, 3) + t, within, method = "ML"),
  continuous = of_gls(y ~ ns(x, 3) + t, corCAR1(form = ~ u | id)),
  likelihood_ratio = 2 * diff(sapply(by_ml, logLik)),
  mixed = list(
    rho = rho_of(mixed), params = unname(fixef(mixed)), bse = unname(sqrt(diag(vcov(mixed)))),
    scale = mixed$sigma^2, sd = unname(unlist(intervals(mixed)$reStruct$id))
  ),
  gamm = list(
    gaussian = of_gamm(y ~ s(x, bs = "cr") + t, random = list(id = ~1), method = "REML"),
    poisson = of_gamm(count ~ s(x, bs = "cr"), family = poisson),
    quasipoisson = of_gamm(count ~ s(x, bs = "cr"), family = quasipoisson)
  ),
  bam = list(
    REML = of_bam(y ~ s(x, bs = "cr") + t, method = "REML", AR.start = d$starts),
    GCV = of_bam(y ~ s(x, bs = "cr") + t, method = "GCV.Cp", AR.start = d$starts)
  )
), "serial")
