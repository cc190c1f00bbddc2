# Fit each job that differential.py lists in a folder's jobs.json, and write mgcv's answer there.
suppressMessages({library(mgcv); library(splines)})
rcs <- function(x, n_knots) Hmisc::rcspline.eval(x, nk = n_knots, inclx = TRUE)

# trace((X'X)^-1 S), which is the same however a smooth is parameterised.
penalty_sizes <- function(fit) {
  X <- predict(fit, type = "lpmatrix")
  unlist(lapply(fit$smooth, function(smooth) {
    parts <- svd(X[, smooth$first.para:smooth$last.para, drop = FALSE])
    root <- t(t(parts$v) / parts$d)
    lapply(smooth$S, function(S) sum(root * (S %*% root)))
  }))
}

answer <- function(job) {
  data <- read.csv(job$data, stringsAsFactors = TRUE)
  # A variable's knots are for its own thin plate, so a ti() beside it gets a copy of the variable.
  knots <- lapply(job$knots, unlist)
  nb <- lapply(job$nb, unlist)
  data[c("x2", "z2")] <- data[c("x", "z")]
  formulas <- sub("ti(x, z", "ti(x2, z2", unlist(job$formula), fixed = TRUE)
  formulas <- lapply(formulas, as.formula, env = environment())
  if (length(formulas) == 1) formulas <- formulas[[1]]
  fit <- gam(formulas, eval(parse(text = job$family)), data, weights = weight,
             method = sub("GCV", "GCV.Cp", job$method), select = job$select, sp = unlist(job$sp),
             knots = knots)
  link <- predict(fit, se.fit = TRUE)
  list(estimate = c(link$fit), std_error = c(link$se.fit), criterion = unname(fit$gcv.ubre),
       edf = sum(fit$edf), sp = I(unname(fit$sp)), sizes = I(penalty_sizes(fit)))
}

setwd(commandArgs(TRUE)[1])
for (job in jsonlite::read_json("jobs.json")) {
  result <- tryCatch(suppressWarnings(answer(job)), error = function(e) list(error = e$message))
  jsonlite::write_json(result, job$answer, digits = NA, auto_unbox = TRUE)
}
