source("tests/r_values/common.R")
library(mgcv)
auto <- shipped("auto")
wage <- shipped("wage")
bikeshare <- shipped("bikeshare")
some <- seq(1, 392, by = 20)

linear <- lm(mpg ~ splines::ns(horsepower, 3) + weight, auto)
counts <- glm(bikers ~ temp + hum, poisson, bikeshare)
smooth <- gam(mpg ~ s(horsepower) + s(weight) + s(year), data = auto, method = "REML")
logistic <- glm(I(wage > 150) ~ age + jobclass, binomial, wage, epsilon = 1e-13)

full <- lm(wage ~ splines::ns(age, 3) * jobclass + year + I(year^2), wage)
against <- function(formula) anova(lm(formula, wage), full)[2, "Pr(>F)"]

write_values(list(
  leverage = unname(hatvalues(linear)[some]),
  cooks_distance = unname(cooks.distance(linear)[some]),
  largest_dffits = max(abs(dffits(linear))),
  glm_cooks_distance = unname(cooks.distance(counts)[some]),
  dispersion = sum(residuals(counts, "pearson")^2) / counts$df.residual,
  concurvity = unname(concurvity(smooth)["observed", -1]),
  coefficients = unname(summary(logistic)$coefficients),
  odds_ratios = unname(exp(cbind(coef(logistic), confint.default(logistic)))),
  glance = list(aic = AIC(linear), bic = BIC(linear), r_squared = summary(linear)$r.squared),
  age_quartiles = unname(quantile(wage$age, c(0.25, 0.75))),
  p_age = against(wage ~ jobclass + year + I(year^2)),
  p_age_nonlinear = against(wage ~ age * jobclass + year + I(year^2)),
  p_jobclass = against(wage ~ splines::ns(age, 3) + year + I(year^2)),
  p_year = against(wage ~ splines::ns(age, 3) * jobclass),
  p_year_nonlinear = against(wage ~ splines::ns(age, 3) * jobclass + year)
), "diagnostics")
