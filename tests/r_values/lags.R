# Smooths that are summed over the columns of matrices, on the first hours of the bike rentals.
source("tests/r_values/common.R")
d <- shipped("bikeshare")[1:600, ]
past <- function(x) sapply(0:5, function(lag) c(rep(NA, lag), head(x, length(x) - lag)))
rows <- list(
  y = sqrt(d$bikers), hum = d$hum, Temp = past(d$temp), Wind = past(d$windspeed),
  Lag = matrix(0:5, nrow(d), 6, byrow = TRUE)
)
rows$Share <- (rows$Wind + 0.1) / rowSums(rows$Wind + 0.1)
at <- seq(10, 600, 59)
pick <- function(x) if (is.matrix(x)) x[at, ] else x[at]

summed <- function(term, ...) {
  fit <- mgcv::gam(as.formula(paste("y ~ hum +", term)), data = rows, method = "REML", ...)
  predicted <- predict(fit, lapply(rows, pick), se.fit = TRUE)
  list(
    estimate = as.vector(predicted$fit), std_error = as.vector(predicted$se.fit),
    edf = sum(fit$edf)
  )
}
terms <- c(
  "te(Temp, Lag, k=c(5, 4))", "s(Lag, by=Temp, k=5)", "s(Temp, k=6)", "s(Temp, by=Wind, k=6)",
  "s(Temp, by=Share, k=6)", "s(Temp, Wind, k=12)",
  "te(Temp, Lag, by=Wind, k=3)", "s(log(Temp), bs='cr', k=5)"
)
values <- setNames(lapply(terms, summed), terms)
values$selected <- summed("te(Temp, Lag, k=c(5, 4))", select = TRUE)

# The effect of 0.4 against 0.2 at each lag alone, and then at all of them.
fit <- mgcv::gam(y ~ hum + te(Temp, Lag, k = c(5, 4)), data = rows, method = "REML")
moved <- rbind(diag(6), 1, 0)
new <- list(hum = rep(0.5, 8), Temp = 0.2 + 0.2 * moved, Lag = rows$Lag[1:8, ])
X <- predict(fit, new, type = "lpmatrix")
D <- sweep(X[1:7, ], 2, X[8, ])
values$effects <- list(
  estimate = as.vector(D %*% coef(fit)), std_error = as.vector(sqrt(rowSums(D %*% fit$Vp * D)))
)
write_values(values, "lags")
