# Models with correlated random effects, a formula for sigma, or clusters, on simulated rows.
source("tests/r_values/common.R")
library(splines)
set.seed(12)
n <- 480
d <- data.frame(
  x = round(runif(n), 3), t = rep(0:7, 60), id = rep(1:60, each = 8), site = sample(12, n, TRUE),
  arm = sample(c("a", "b", "c"), n, TRUE), w = sample(3, n, TRUE)
)
level <- rnorm(60)
slope <- 0.15 * level + rnorm(60, 0, 0.15)
eta <- sin(4 * d$x) + level[d$id] + slope[d$id] * d$t + rnorm(12, 0, 0.5)[d$site]
d$y <- round(eta + rnorm(n, 0, 0.6), 3)
d$count <- rpois(n, exp(1 + eta / 3))
d$spread <- round(2 + sin(4 * d$x) + rnorm(n, 0, exp(cos(5 * d$x) - 1) / sqrt(d$w)), 3)
d$year <- 2000 + d$t
new <- d[seq(1, n, 37), ]

mixed <- function(formula) {
  # At a correlation of one, some of its optimizers stop short.
  fits <- lapply(c("bobyqa", "Nelder_Mead", "nloptwrap"), function(name) {
    lme4::lmer(as.formula(formula), d, control = lme4::lmerControl(optimizer = name))
  })
  fit <- fits[[which.min(sapply(fits, lme4::REMLcrit))]]
  list(
    params = unname(lme4::fixef(fit)), bse = unname(sqrt(diag(as.matrix(vcov(fit))))),
    components = sort(head(as.data.frame(lme4::VarCorr(fit))$sdcor, -1)),
    scale = sigma(fit)^2, fitted = unname(predict(fit, new))
  )
}
formulas <- c(
  "y ~ ns(x, 3) + t + (1 + t | id)", "y ~ ns(x, 3) + (t | site)", "y ~ t + (1 + t || id)",
  "y ~ x + (1 + t | id) + (1 + x | site)", "y ~ x + (1 | site/arm)", "y ~ t + (1 + t + x | id)",
  "y ~ arm + (0 + arm | id)", "y ~ x + (0 + t | id) + (1 | site)"
)

gaulss <- function(formulas, link = "identity") {
  family <- mgcv::gaulss(list(link, "logb"), b = 1e-9)
  fit <- mgcv::gam(lapply(formulas, as.formula), family = family, data = d)
  found <- predict(fit, new, se.fit = TRUE)
  list(
    estimate = unname(t(found$fit)), std_error = unname(t(found$se.fit)), edf = sum(fit$edf),
    llf = as.numeric(logLik(fit)), aic = AIC(fit)
  )
}

clustered <- function(formula, family) {
  fit <- glm(as.formula(formula), family, d, weights = w, epsilon = 1e-13)
  unname(sandwich::vcovCL(fit, cluster = d$id, type = "HC0"))
}

robust <- function(family) {
  fit <- glm(count ~ ns(x, 3) + arm, family, d, weights = w, epsilon = 1e-13)
  errors <- function(V) unname(sqrt(diag(V)))
  found <- sapply(paste0("HC", 0:3), \(type) errors(sandwich::vcovHC(fit, type)), simplify = FALSE)
  c(found, list(clustered = errors(sandwich::vcovCL(fit, cluster = d$id, type = "HC1"))))
}

# Clusters are numbered from 1 in every stratum. Some have no row in the subpopulation.
d$stratum <- (d$id - 1) %/% 6
d$psu <- (d$id - 1) %% 6 + 1
d$weight <- round(1000 * d$w * exp(d$x), 1)
d$inside <- d$id %% 5 != 0 & d$t > 1
surveyed <- function(ids, strata, rows = TRUE) {
  design <- survey::svydesign(ids, strata = strata, weights = ~weight, nest = TRUE, data = d)
  design <- subset(design, rep_len(rows, n))
  fit <- survey::svyglm(I(y > 0.5) ~ x + arm, design, family = quasibinomial(), epsilon = 1e-13)
  list(params = unname(coef(fit)), bse = unname(survey::SE(fit)), df = survey::degf(design))
}

write_values(list(
  robust = list(gaussian = robust(gaussian()), poisson = robust(poisson())),
  surveys = list(
    both = surveyed(~psu, ~stratum), clusters = surveyed(~id, NULL), strata = surveyed(~1, ~stratum),
    weights = surveyed(~1, NULL), subpopulation = surveyed(~psu, ~stratum, d$inside),
    `subpopulation of rows` = surveyed(~1, ~stratum, d$inside)
  ),
  data = d, new = new,
  mixed = sapply(formulas, mixed, simplify = FALSE),
  location_scale = list(
    identity = gaulss(c("spread ~ s(x) + arm", "~ s(x, bs = 'cr') + log(w)")),
    log = gaulss(c("spread ~ s(x) + arm", "~ s(x, bs = 'cr') + log(w)"), "log")
  ),
  clusters = list(
    gaussian = clustered("count ~ ns(x, 3) + arm", gaussian()),
    poisson = clustered("count ~ ns(x, 3) + arm", poisson())
  )
), "general")
