# Standardised risks and their contrasts by marginaleffects, and effective doses by MASS.
source("tests/r_values/common.R")
suppressMessages(library(marginaleffects))
library(splines)
wage <- shipped("wage")
wage$high <- as.numeric(wage$wage > 130)
wage$w <- 1 + wage$year %% 3
exact <- glm.control(epsilon = 1e-11)
options(marginaleffects_numDeriv = list(method = "Richardson"), marginaleffects_safe = FALSE)

fit <- glm(high ~ ns(age, 3) * jobclass + education + year, binomial, wage, control = exact)
answer <- function(table) list(estimate = I(table$estimate), std_error = I(table$std.error))
compared <- function(age, ...) {
  answer(avg_comparisons(fit, newdata = wage, variables = list(age = age),
                         numderiv = "fdcenter", ...))
}
standardised <- function(ages) {  # the mean risk, then its gradient in the coefficients
  rows <- wage
  rows$age <- ages
  X <- model.matrix(delete.response(terms(fit)), rows)
  risk <- plogis(drop(X %*% coef(fit)))
  c(mean(risk), colMeans(X * risk * (1 - risk)))
}
by_delta <- function(means) {
  gradient <- means[, -1, drop = FALSE]
  list(estimate = I(means[, 1]), std_error = I(sqrt(rowSums(gradient %*% vcov(fit) * gradient))))
}
lines <- glm(high ~ age + factor(year) * jobclass, binomial, wage, control = exact)
wald <- function(model, pattern) {
  own <- grep(pattern, names(coef(model)))
  pchisq(drop(coef(model)[own] %*% solve(vcov(model)[own, own], coef(model)[own])),
         length(own), lower.tail = FALSE)
}
gap <- avg_comparisons(fit, variables = list(age = c(30, 50)), by = "jobclass",
                       hypothesis = "b1 = b2", numderiv = "fdcenter")

dose <- glm(high ~ log(age), binomial("probit"), wage, control = exact)
doses <- MASS::dose.p(dose, p = c(0.15, 0.3))

write_values(list(
  curve = by_delta(rbind(standardised(30), standardised(50))),
  difference = compared(c(30, 50)),
  weighted = compared(c(30, 50), wts = "w"),
  log_ratio = compared(c(30, 50), comparison = "lnratioavg"),
  log_odds_ratio = compared(c(30, 50), comparison = "lnoravg"),
  subgroups = compared(c(30, 50), by = "jobclass"),
  per_ten = by_delta(rbind(standardised(wage$age + 10) - standardised(wage$age))),
  p_heterogeneity = gap$p.value,
  p_curves = wald(fit, ":"),
  p_levels = wald(lines, ":"),
  log_doses = list(estimate = as.numeric(doses), std_error = as.numeric(attr(doses, "SE")))
), "averages")
