# coxph's and clogit's answers to the problems that cox_differential.py has written to a folder.
suppressMessages({library(survival); library(splines); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
control <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 100)

answer <- function(problem) {
  d <- read.csv(file.path(folder, problem$file), stringsAsFactors = TRUE)
  if (!is.null(d$w)) d$w <- as.numeric(d$w)
  formula <- as.formula(problem$formula)
  if (problem$ties == "exact") {
    fit <- clogit(formula, d, control = control)
    return(list(params = coef(fit), bse = sqrt(diag(vcov(fit))), llf = fit$loglik[2]))
  }
  fit <- coxph(formula, d, weights = w, ties = problem$ties, robust = FALSE, control = control, model = TRUE)
  clustered <- coxph(formula, d, weights = w, ties = problem$ties, cluster = id, control = control)
  curves <- lapply(1:3, function(i) survfit(fit, d[i, ]))
  at <- lapply(curves, summary, times = problem$times, extend = TRUE)
  schoenfeld <- as.matrix(residuals(fit, "schoenfeld", weighted = FALSE))
  list(
    params = coef(fit), bse = sqrt(diag(vcov(fit))), llf = fit$loglik[2],
    clustered = sqrt(diag(vcov(clustered))), concordance = fit$concordance[["concordance"]],
    martingale = residuals(fit), deviance = residuals(fit, "deviance"),
    schoenfeld = as.vector(apply(schoenfeld, 2, sort)),
    survival = unlist(lapply(at, `[[`, "surv")), survival_error = unlist(lapply(at, `[[`, "std.err")),
    zph = cox.zph(fit)$table[, "p"]
  )
}

answers <- lapply(fromJSON(file.path(folder, "problems.json"), simplifyDataFrame = FALSE), answer)
write_json(lapply(answers, lapply, unname), file.path(folder, "answers.json"), digits = NA, na = "null")
