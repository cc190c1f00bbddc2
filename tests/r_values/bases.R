# Columns of poly, bs and ns, and mgcv's bases and penalties, at points inside and past the data.
source("tests/r_values/common.R")
library(splines)
suppressMessages(library(mgcv))

boston <- shipped("boston")
at <- c(-3, 1.73, 2.5, 4, 5, 6.5, 8, 10, 12, 14.5, 17, 20, 24, 29, 34, 37.97, 45)
rows <- function(columns) unname(unclass(columns)[, , drop = FALSE])

columns <- function(call, variable = "lstat", points = at) {
  basis <- suppressWarnings(eval(substitute(call), list(x = boston[[variable]])))
  list(variable = variable, at = points, X = rows(suppressWarnings(predict(basis, points))))
}
zoned <- c(-5, 0, 1, 5, 30, 100, 110)
unpenalized <- list(
  poly = columns(poly(x, 6)),
  poly_raw = columns(poly(x, 3, raw = TRUE)),
  bs = columns(bs(x, df = 6)),
  bs_linear = columns(bs(x, knots = c(10, 20), degree = 1, intercept = TRUE)),
  bs_quintic = columns(bs(x, df = 7, degree = 5, Boundary.knots = c(4, 30))),
  bs_tied = columns(bs(x, df = 6), "zn", zoned),
  ns_line = columns(ns(x)),
  ns_two = columns(ns(x, df = 2)),
  ns = columns(ns(x, df = 6)),
  ns_intercept = columns(ns(x, df = 5, intercept = TRUE)),
  ns_boundary = columns(ns(x, df = 3, Boundary.knots = c(4, 30))),
  ns_tied = columns(ns(x, df = 5), "zn", zoned)
)

new <- data.frame(lstat = at, rm = 3 + (seq_along(at) * 7) %% 17 / 2.5,
                  dis = 1 + (seq_along(at) * 5) %% 17 / 2)
smooth <- function(term, knots = NULL, data = boston) {
  made <- smoothCon(term, data, knots = knots, scale.penalty = FALSE)[[1]]
  list(X = PredictMat(made, new), S = made$S[[1]])
}
penalized <- list(
  tp = smooth(s(lstat)),
  tp_first = smooth(s(lstat, m = 1, k = 6)),
  tp_third = smooth(s(lstat, m = 3, k = 7)),
  tp_knots = smooth(s(lstat, k = 5), list(lstat = c(3, 6, 10, 15, 21, 28, 35))),
  cr = smooth(s(lstat, bs = "cr", k = 6)),
  cr_knots = smooth(s(lstat, bs = "cr", k = 4), list(lstat = c(5, 10, 20, 30))),
  ps = smooth(s(lstat, bs = "ps")),
  ps_orders = smooth(s(lstat, bs = "ps", k = 6, m = c(1, 3))),
  ps_ends = smooth(s(lstat, bs = "ps", k = 6, m = 1), list(lstat = c(0, 40))),
  ps_knots = smooth(s(lstat, bs = "ps", k = 5), list(lstat = seq(-60, 100, 20))),
  cc = smooth(s(lstat, bs = "cc", k = 6)),
  cc_ends = smooth(s(lstat, bs = "cc", k = 5), list(lstat = c(0, 40))),
  cc_period = smooth(s(lstat, bs = "cc", k = 5), list(lstat = seq(0, 40, 10)))
)
surfaces <- list(
  two = smooth(s(lstat, rm, k = 10)),
  two_third = smooth(s(lstat, rm, k = 10, m = 3)),
  three = smooth(s(lstat, rm, dis, k = 14))
)

tensor <- function(term) {
  made <- smoothCon(term, boston, scale.penalty = FALSE)[[1]]
  list(X = PredictMat(made, new[c(1, 6, 12), ]), S = made$S[[1]])
}
tensors <- sapply(c("tp", "cr", "ps", "cc"), simplify = FALSE, function(bs) {
  tensor(te(lstat, rm, bs = c(bs, "cr"), k = c(5, 3)))
})

write_values(list(new = new, unpenalized = unpenalized, penalized = penalized,
                  surfaces = surfaces, tensors = tensors), "bases")
