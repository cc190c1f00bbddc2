# Tests of terms, standard deviations of random effects and comparisons of fits.
source("tests/r_values/common.R")
library(splines)
wage <- shipped("wage")[1:600, ]
wage$cell <- factor(seq_len(600) %% 120)
bikes <- shipped("bikeshare")[seq(1, 8645, 17), ]

smooths <- function(formula, ..., method = "REML") {
  fit <- mgcv::gam(formula, data = wage, ..., method = method)
  s <- summary(fit)
  capture.output(sd <- mgcv::gam.vcomp(fit))
  list(
    terms = unname(s$s.table), factors = unname(s$pTerms.table),
    explained = s$dev.expl,
    sd = unname(if (is.list(sd)) sd$vc else sd)
  )
}
compared <- function(..., test = "F") unname(as.matrix(anova(..., test = test)))
reml <- function(formula, data = wage, ...) mgcv::gam(formula, data = data, ..., method = "REML")

linear <- lm(wage ~ ns(age, 4) + year + education, wage, weights = age)
values <- list(
  linear = list(
    terms = unname(as.matrix(drop1(linear, test = "F"))[-1, c(1, 5, 6)]),
    coefficients = unname(cbind(coef(summary(linear)), confint(linear))[-(2:5), ]),
    r_squared = summary(linear)$adj.r.squared
  ),
  binomial = smooths(wage > 130 ~ race + s(age) + s(year, k = 5), family = binomial),
  select = smooths(wage ~ education + s(age) + s(year, k = 5), select = TRUE),
  random = smooths(wage ~ s(age) + s(maritl, bs = "re") + s(education, bs = "re")),
  random_ml = smooths(wage ~ age + s(education, bs = "re"), method = "ML"),
  random_binomial = smooths(wage > 130 ~ s(age) + s(maritl, bs = "re"), family = binomial),
  many_levels = smooths(wage ~ s(age) + s(education, bs = "re") + s(cell, bs = "re")),
  anova_lm = compared(lm(wage ~ age, wage), lm(wage ~ ns(age, 3), wage), lm(wage ~ ns(age, 3) + race, wage)),
  anova_binomial = compared(
    glm(wage > 130 ~ age, binomial, wage), glm(wage > 130 ~ poly(age, 3), binomial, wage), test = "Chisq"
  ),
  anova_quasi = compared(
    glm(bikers ~ temp, quasipoisson, bikes), glm(bikers ~ poly(temp, 3), quasipoisson, bikes)
  ),
  anova_reml = compared(reml(wage ~ age), reml(wage ~ s(age)), reml(wage ~ s(age) + race)),
  anova_gcv = compared(mgcv::gam(wage ~ age, data = wage), mgcv::gam(wage ~ s(age), data = wage)),
  anova_reml_binomial = compared(
    reml(wage > 130 ~ age, family = binomial), reml(wage > 130 ~ s(age), family = binomial), test = "Chisq"
  ),
  anova_negative_binomial = compared(
    reml(bikers ~ temp, bikes, family = mgcv::nb()), reml(bikers ~ temp + hum, bikes, family = mgcv::nb()),
    test = "Chisq"
  )
)

library(gam)
nonparametric <- function(...) unname(as.matrix(summary(gam::gam(..., data = wage))$anova)[2:3, 3])
values$given_df <- nonparametric(wage ~ s(year, 3) + s(age, 4) + education)
values$given_df_binomial <- nonparametric(wage > 130 ~ s(year, 3) + s(age, 4), binomial)
write_values(values, "summary")
