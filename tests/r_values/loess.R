source("tests/r_values/common.R")
auto <- shipped("auto")
auto$w <- auto$cylinders / 4
auto$some_zero <- auto$w * (seq_len(nrow(auto)) %% 7 != 0)
rows <- c(1, 50, 120, 260, 391)

one <- function(predictors, span, degree, weights = NULL, robust = FALSE) {
  auto$prior <- if (is.null(weights)) 1 else auto[[weights]]
  fit <- loess(reformulate(predictors, "mpg"), auto, weights = prior, span = span, degree = degree,
               family = if (robust) "symmetric" else "gaussian",
               surface = "direct", statistics = "exact")
  x <- auto[predictors]
  new <- rbind(x[rows, , drop = FALSE] * 1.013, sapply(x, max) * 1.2, sapply(x, min) * 0.7)
  case <- list(predictors = I(predictors), span = span, degree = degree, weights = weights,
               robust = robust, new = unname(as.matrix(new)), fitted = unname(fit$fitted[rows]),
               df = fit$trace.hat)
  # R's predictions drop the prior weights of a robust fit, and zero weights make its errors NaN.
  if (!(robust && !is.null(weights))) case$estimate <- unname(predict(fit, new))
  if (all(auto$prior > 0)) case$statistics <- c(fit$one.delta, fit$two.delta, fit$s)
  if (all(auto$prior > 0) && !is.null(case$estimate)) {
    bands <- predict(fit, new, se = TRUE)
    case$std_error <- unname(bands$se.fit)
    case$lookup_df <- bands$df
  }
  Filter(Negate(is.null), case)
}

four <- c("horsepower", "weight", "acceleration", "displacement")
write_values(list(rows = rows - 1, cases = list(
  one("horsepower", 0.75, 2), one("horsepower", 0.3, 1), one("weight", 0.2, 0),
  one("weight", 2.5, 2), one("horsepower", 0.5, 2, "w"), one("weight", 0.4, 1, "some_zero"),
  one("horsepower", 0.5, 2, robust = TRUE), one("weight", 0.5, 1, "w", robust = TRUE),
  one(four[1:2], 0.5, 1), one(four[1:2], 0.6, 2, "w"), one(four[1:3], 1.5, 2),
  one(four, 0.75, 2), one(four, 0.5, 1, robust = TRUE)
)), "loess")
