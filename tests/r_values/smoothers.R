source("tests/r_values/common.R")
library(mgcv)

auto <- shipped("auto")
auto$w <- auto$cylinders / 4
auto$horsepower[c(3, 40)] <- NA
new <- data.frame(horsepower = c(50, 88.5, 150, 220), weight = c(1900, 2500, 3900, 4400))

local <- function(formula, ...) {
  fit <- loess(formula, auto, weights = w, surface = "direct", statistics = "exact", ...)
  bands <- predict(fit, new, se = TRUE)
  list(df = fit$trace.hat, df_resid = fit$one.delta, scale = fit$s^2, estimate = unname(bands$fit),
       std_error = unname(bands$se.fit), conf_low = unname(bands$fit - qt(0.95, bands$df) * bands$se.fit))
}

# A cubic regression spline with a knot at every distinct x is the smoothing spline.
wage <- shipped("wage")
knots <- list(age = sort(unique(wage$age)))
ages <- data.frame(age = c(20, 33.5, 60, 75))
logistic <- gam(I(wage > 150) ~ s(age, bs = "cr", k = length(knots$age)), binomial, wage,
                knots = knots, method = "REML")
chances <- predict(logistic, ages, type = "response", se.fit = TRUE)
spline <- with(wage, smooth.spline(age, wage, df = 8, all.knots = TRUE))

write_values(list(
  new = new, ages = ages$age,
  loess = list(
    log = local(log(mpg) ~ log(horsepower), span = 0.4),
    surface = local(mpg ~ horsepower * weight, span = 0.6, degree = 1),
    unscaled = local(mpg ~ horsepower + weight, span = 0.6, normalize = FALSE)
  ),
  logistic = list(df = sum(logistic$edf), estimate = c(chances$fit), std_error = c(chances$se.fit),
                  pearson = residuals(logistic, "pearson")[1:5]),
  spline = list(df = spline$df, derivatives = lapply(0:2, function(d) predict(spline, ages$age, d)$y))
), "smoothers")
