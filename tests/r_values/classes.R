# Ordinal and multinomial fits, by MASS, nnet, mgcv, survey and marginaleffects.
source("tests/r_values/common.R")
suppressMessages({library(MASS); library(nnet); library(mgcv); library(survey); library(marginaleffects)})
d <- shipped("wage")[seq(1, 3000, 6), ]
d$education <- factor(d$education, ordered = TRUE)
d$jobclass <- factor(d$jobclass)
d$pay <- d$wage / 100
d$decades <- d$age / 10
d$id <- seq_len(nrow(d)) %% 50
d$w <- 1 + seq_len(nrow(d)) %% 3
new <- d[c(1, 50, 200), ]

results <- function(table) as.list(as.data.frame(table)[c("estimate", "std.error")])
answers <- function(fit) list(
  loglik = c(logLik(fit)),
  aic = AIC(fit),
  probabilities = results(predictions(fit, newdata = new)),
  average = results(avg_comparisons(fit, variables = "jobclass")),
  slopes = results(avg_slopes(fit, variables = "pay", newdata = transform(d, pay = 1)))
)
formula <- education ~ pay + decades + jobclass
tight <- list(reltol = 1e-14, maxit = 1000)
ordinal <- polr(formula, d, Hess = TRUE, control = tight)
unordered <- nnet::multinom(formula, d, Hess = TRUE, reltol = 1e-14, maxit = 1000, trace = FALSE)
surveyed <- svyolr(formula, svydesign(~id, weights = ~w, data = d), control = tight)

d$code <- as.integer(d$education)
d$unit <- factor(d$id)
smooth <- function(fit) list(probabilities = predict(fit, new, type = "response"), edf = sum(fit$edf))
new <- d[c(1, 50, 200), ]
ocat_fit <- gam(code ~ s(pay, k = 6) + jobclass + s(unit, bs = "re"), ocat(R = 5), d, method = "REML")
d$three <- c(0, 0, 1, 2, 2)[d$code]

write_values(list(
  ordinal = c(answers(ordinal), list(params = unname(coef(ordinal)), cuts = unname(ordinal$zeta),
                                     covariance = unname(vcov(ordinal)))),
  multinomial = c(answers(unordered), list(params = c(t(coef(unordered))),
                                           bse = unname(sqrt(diag(vcov(unordered)))))),
  survey = list(params = unname(coef(surveyed))[1:3], bse = unname(sqrt(diag(vcov(surveyed))))[1:3]),
  ocat = c(smooth(ocat_fit), list(cuts = ocat_fit$family$getTheta(TRUE))),
  multinom = smooth(gam(list(three ~ s(pay, k = 6) + jobclass, ~ s(decades, k = 5) + pay),
                        mgcv::multinom(K = 2), d))
), "classes")
