# Contrasts, slopes and intervals from R's model matrices and covariances.
source("tests/r_values/common.R")
library(mgcv)
library(splines)
wage <- shipped("wage")
boston <- shipped("boston")

linear <- function(fit, X) {
  list(estimate = drop(X %*% coef(fit)), std_error = sqrt(rowSums((X %*% vcov(fit)) * X)))
}
rows <- function(fit, ...) unname(predict(fit, data.frame(...), type = "lpmatrix"))
ages <- c(25, 35, 50, 70)

logistic <- gam(I(wage > 150) ~ ns(age, 4) + year + jobclass, binomial, wage)
at <- function(age) rows(logistic, age = age, year = 2006, jobclass = "1. Industrial")
odds <- linear(logistic, at(ages) - at(rep(40, 4)))

grouped <- gam(wage ~ s(age, by = jobclass) + jobclass, data = wage, method = "REML")
of <- function(level) rows(grouped, age = ages, jobclass = level)
between <- linear(grouped, of("2. Information") - of("1. Industrial"))

logged <- gam(medv ~ s(log(lstat)) + rm, data = boston, method = "REML")
lstat <- c(3, 8, 20, 30)
near <- function(step) rows(logged, lstat = lstat + step, rm = 6)
slopes <- linear(logged, (near(1e-4) - near(-1e-4)) / 2e-4)

smooth <- gam(wage ~ s(age) + s(year, k = 5), data = wage, method = "REML")
new <- data.frame(age = ages, year = c(2003, 2005, 2007, 2009))
errors <- function(...) as.vector(predict(smooth, new, se.fit = TRUE, ...)$se.fit)

weighted <- lm(wage ~ ns(age, 4), wage[1:40, ], weights = year - 2002)
bounds <- predict(weighted, new[1:3, ], interval = "prediction", level = 0.9, weights = c(1, 3, 5))

write_values(list(
  odds = odds, between = between, slopes = slopes,
  conditional = errors(), unconditional = errors(unconditional = TRUE),
  prediction = list(pred_low = unname(bounds[, "lwr"]), pred_high = unname(bounds[, "upr"]))
), "questions")
