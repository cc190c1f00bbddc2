# mgcv's tests of smooths and of a factor, with the pieces of the fit that they are made from.
source("tests/r_values/common.R")
library(mgcv)

tests_of <- function(fit) {
  X <- model.matrix(fit) * sqrt(fit$weights)
  s <- summary(fit)
  piece <- function(i, row) {
    list(
      coefficients = unname(coef(fit)[i]), covariance = fit$Vp[i, i], gram = crossprod(X[, i]),
      rank = sum(fit$edf1[i]), df_resid = if (fit$scale.estimated) s$residual.df else NA,
      ref_df = row[[1]], statistic = row[[2]], p_value = row[[3]]
    )
  }
  smooth <- function(j) with(fit$smooth[[j]], piece(first.para:last.para, s$s.table[j, -1]))
  list(
    smooths = lapply(seq_along(fit$smooth), smooth),
    factor = piece(which(fit$assign == 1), s$pTerms.table[1, ])
  )
}

wage <- shipped("wage")[1:400, ]
write_values(list(
  gaussian = tests_of(gam(wage ~ race + s(age, k = 6) + s(year, k = 4), data = wage, weights = age, sp = c(1, 20))),
  binomial = tests_of(gam(wage > 130 ~ education + s(age, k = 6) + s(year, k = 4, fx = TRUE), binomial, wage, method = "REML"))
), "significance")
