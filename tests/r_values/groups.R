# A curve for each group, and mixed models of other families, on simulated rows.
source("tests/r_values/common.R")
library(mgcv)
set.seed(5)
n <- 300
d <- data.frame(
  x = round(runif(n), 3), id = rep(1:20, each = 15), arm = sample(c("a", "b", "c"), n, TRUE),
  sex = sample(c("f", "m"), n, TRUE)
)
own <- rnorm(20, 0, 0.6)[d$id] + rnorm(20, 0, 0.9)[d$id] * (d$x - 0.5)
eta <- sin(5 * d$x) + own + rnorm(20, 0, 0.4)[d$id] * cos(2 * pi * d$x)
d$y <- round(eta + rnorm(n, 0, 0.3), 3)
bends <- (d$arm == "a") * sin(9 * d$x) + (d$arm == "b") * 2 * d$x^3
d$z <- round(sin(5 * d$x) + bends + (d$sex == "f") * cos(4 * d$x) / 2 + rnorm(n, 0, 0.3), 3)
d$count <- rpois(n, exp(1.5 + d$x + own))
d$won <- rbinom(n, 10, plogis(d$x + own))
d$spread <- rnbinom(n, mu = exp(2 + d$x + own), size = 4)
d$size <- round(rgamma(n, 8, 8 / exp(d$x + own)), 4)
f <- transform(d, id = factor(id), arm = factor(arm), sex = factor(sex))
new <- seq(1, n, 23)

smooth <- function(formula, family = gaussian) {
  fit <- gam(as.formula(formula), family, f, method = "REML")
  found <- predict(fit, f[new, ], se.fit = TRUE)
  list(estimate = as.vector(found$fit), std_error = as.vector(found$se.fit), edf = sum(fit$edf))
}
curves <- c(
  "y ~ s(x, k=6) + s(x, id, bs='fs', k=5, m=1)",
  "y ~ s(x, k=6) + s(id, x, bs='fs', k=5, xt=list(bs='cc'))",
  "y ~ s(x, k=6) + s(x, id, bs='fs', k=6, xt='ps', m=c(2, 1))",
  "y ~ te(x, id, bs=c('cr', 're'))",
  "y ~ te(id, x, bs=c('re', 'tp'), k=c(20, 6))",
  "y ~ x + s(id, bs='re') + ti(x, id, bs=c('tp', 're'))",
  "z ~ s(x) + s(arm, x, bs='sz', k=7)",
  "z ~ s(x) + s(x, arm, bs='sz', k=7, id=1, xt=list(bs='cr'))",
  "z ~ s(x) + s(arm, x, bs='sz', k=6) + s(sex, x, bs='sz', k=5) + s(arm, sex, x, bs='sz', k=4, id=1)"
)

laplace <- function(formula, family) {
  fit <- lme4::glmer(as.formula(formula), f, family)
  list(
    params = unname(lme4::fixef(fit)), bse = unname(sqrt(diag(as.matrix(vcov(fit))))),
    components = as.data.frame(lme4::VarCorr(fit))$sdcor
  )
}
independent <- "~ x + s(id, bs='re') + s(id, x, bs='re')"

write_values(list(
  data = d, new = new - 1,
  curves = sapply(curves, smooth, simplify = FALSE),
  effects = as.data.frame(lme4::ranef(lme4::lmer(y ~ x + (1 + x | id), f)))$condval,
  glmer = list(
    poisson = laplace("count ~ x + (1 + x | id)", poisson),
    binomial = laplace("cbind(won, 10 - won) ~ x + (1 + x | id)", binomial)
  ),
  families = list(
    poisson = smooth(paste("count", independent), poisson),
    quasipoisson = smooth(paste("spread", independent), quasipoisson),
    binomial = smooth(paste("cbind(won, 10 - won)", independent), binomial),
    negative_binomial = smooth(paste("spread", independent), nb()),
    gamma = smooth(paste("size", independent), Gamma("log")),
    tweedie = smooth(paste("spread", independent), tw())
  )
), "groups")
