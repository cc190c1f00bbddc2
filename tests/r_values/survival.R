# Cox models and conditional logistic regression, by survival, survey and mgcv.
source("tests/r_values/common.R")
suppressMessages({library(survival); library(survey); library(mgcv); library(splines)})
d <- shipped("nhefs")
d <- d[d$age > 50, ]
d$row <- seq_len(nrow(d)) - 1
d$w <- 0.5 + d$education / 3
d$entry <- pmin(d$cigarettes, d$months - 1)
d$id <- d$row %% 40
d$set <- d$row %/% 7
exact <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
times <- c(24, 60, 120)

estimates <- function(fit) list(params = I(unname(coef(fit))), bse = I(unname(sqrt(diag(vcov(fit))))))
whole <- function(ties) {
  fit <- coxph(Surv(entry, months, death) ~ ns(age, 3) + quit + strata(sex) + offset(bmi / 50), d,
               weights = w, ties = ties, robust = FALSE, control = exact, model = TRUE)
  from_zero <- update(fit, Surv(months, death) ~ .)
  curves <- lapply(1:4, function(i) survfit(fit, d[i, ]))
  at <- lapply(curves, summary, times = times)
  area <- sapply(curves, function(own) sum(diff(c(0, own$time)) * c(1, head(own$surv, -1))))
  c(estimates(fit), list(
    llf = fit$loglik[2], bic = BIC(fit), concordance = fit$concordance[["concordance"]],
    martingale = head(residuals(fit), 30), deviance = head(residuals(fit, "deviance"), 30),
    schoenfeld = colSums(abs(residuals(fit, "schoenfeld", weighted = FALSE))),
    survival = unlist(lapply(at, `[[`, "surv")), errors = unlist(lapply(at, `[[`, "std.err")),
    area = area, zph = cox.zph(from_zero)$table[, "p"]
  ))
}

plain <- Surv(months, death) ~ age + quit
design <- svydesign(~id, strata = ~sex, weights = ~w, data = d, nest = TRUE)
surveyed <- svycoxph(plain, design, method = "breslow")
smooth <- gam(months ~ s(bmi) + age + s(set, bs = "re"), cox.ph(), transform(d, set = factor(age %% 6)),
              weights = death)
small <- coxph(Surv(months, death) ~ age, d, control = exact)
large <- coxph(Surv(months, death) ~ age + sex + ns(bmi, 2), d, control = exact)
odd <- d[d$row %% 2 == 1, ]
even <- coxph(plain, d[d$row %% 2 == 0, ], control = exact)
odd$eta <- predict(even, odd)
held <- function(rows) coxph(Surv(months, death) ~ offset(predict(even, rows)), rows)$loglik
added <- function(k) {
  fit <- coxph(plain, d[d$row %% 2 != k, ], control = exact)
  coxph(Surv(months, death) ~ offset(predict(fit, d)), d)$loglik - fit$loglik[2]
}
varying <- coxph(Surv(months, death) ~ age + bmi + tt(bmi), d[1:150, ], control = exact,
                 tt = function(x, t, ...) x * log(t))

write_values(list(
  efron = whole("efron"), breslow = whole("breslow"),
  clustered = estimates(coxph(plain, d, cluster = id, control = exact)),
  survey = estimates(surveyed),
  smooth = list(edf = sum(smooth$edf), age = coef(smooth)[["age"]]),
  matched = estimates(clogit(death ~ ns(age, 2) + quit + strata(set), d, control = exact)),
  varying = c(estimates(varying), concordance = varying$concordance[["concordance"]]),
  anova = anova(small, large)[2, "Chisq"], drop1 = drop1(large, test = "Chisq")$LRT[-1],
  score = list(
    mean_deviance = -2 * held(odd) / nrow(odd),
    c_index = concordance(Surv(months, death) ~ eta, odd, reverse = TRUE)$concordance,
    calibration_slope = coef(coxph(Surv(months, death) ~ eta, odd))[[1]]
  ),
  folds = -2 * (added(0) + added(1)) / nrow(d)
), "survival")
