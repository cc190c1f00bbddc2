source("tests/r_values/common.R")
suppressMessages(library(gam))
auto <- shipped("auto")
rows <- c(1, 50, 120, 260, 391)

# R's own lo(), which interpolates its loess coarsely. On these data that costs little.
with_lo <- function(formula, data, family = "gaussian") {
  fit <- gam(as.formula(formula), family, get(data))
  tests <- summary(fit)$anova
  tests <- tests[startsWith(rownames(tests), "lo("), ]
  list(formula = formula, data = data, family = family, deviance = deviance(fit), aic = AIC(fit),
       link = unname(fit$additive.predictors[rows]), df = I(unname(fit$nl.df[rownames(tests)])),
       statistic = I(tests[[2]]))
}

# Modified backfitting written out, with loess(surface = "direct") as the smoother.
exact <- function(y, others, terms, family, data) {
  X <- model.matrix(reformulate(c(others, unlist(lapply(terms, `[[`, "trend")))), data)
  g <- matrix(0, nrow(data), length(terms))
  eta <- rep(family$linkfun(mean(y)), nrow(data))
  for (i in 1:150) {
    slope <- family$mu.eta(eta)
    data$w <- slope^2 / family$variance(family$linkinv(eta))
    z <- eta + (y - family$linkinv(eta)) / slope
    linear <- lm.wfit(X, z - rowSums(g), data$w)$fitted.values
    df <- ncol(X)
    for (j in seq_along(terms)) {
      term <- terms[[j]]
      data$r <- z - linear - rowSums(g[, -j, drop = FALSE])
      smooth <- loess(reformulate(term$x, "r"), data, w, span = term$span, degree = term$degree,
                      surface = "direct")
      data$s <- fitted(smooth)
      trend <- lm(reformulate(term$trend, "s"), data, weights = w)
      g[, j] <- residuals(trend)
      df <- df + smooth$trace.hat - trend$rank
    }
    eta <- linear + rowSums(g)
  }
  list(link = unname(eta[rows]), edf = df,
       deviance = sum(family$dev.resids(y, family$linkinv(eta), 1)))
}
term <- function(x, span, degree = 1) {
  list(x = x, span = span, degree = degree, trend = c(x, if (degree == 2) sprintf("I(%s^2)", x)))
}
two <- list(term("weight", 0.5), term("horsepower", 0.7, 2))

write_values(list(
  rows = rows - 1,
  lo = list(
    with_lo("mpg ~ lo(weight) + lo(acceleration, span=0.7)", "auto"),
    with_lo("mpg ~ lo(weight, degree=2) + s(year, 4)", "auto")
  ),
  exact = list(
    gaussian = exact(auto$mpg, "year", two, gaussian(), auto),
    gamma = exact(auto$mpg, "year", two, Gamma("log"), auto),
    binomial = exact(as.numeric(auto$origin == 1), "year",
                     list(term(c("mpg", "acceleration"), 0.8)), binomial(), auto)
  )
), "backfitting")
