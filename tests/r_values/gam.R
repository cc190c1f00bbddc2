# Whole fits by lm's and glm's rules and by mgcv. Each case holds our call beside R's answer.
source("tests/r_values/common.R")
suppressMessages({library(mgcv); library(splines)})
sets <- list(wage = shipped("wage"), auto = shipped("auto"), boston = shipped("boston"),
             bikeshare = shipped("bikeshare")[seq(1, 8645, by = 7), ])
rows <- c(3, 50, 111, 200, 287, 390)

case <- function(data, formula, ..., r = formula, r_family = gaussian(), r_knots = NULL) {
  options <- list(...)
  frame <- sets[[data]]
  frame$prior <- if (is.null(options$weights)) 1 else frame[[options$weights]]
  is_glm <- !grepl("\\b(s|te|ti)\\(", r)
  fit <- if (is_glm) {
    glm(as.formula(r), r_family, frame, weights = prior, control = list(epsilon = 1e-13))
  } else {
    gam(as.formula(r), r_family, frame, weights = prior, knots = r_knots,
        method = sub("GCV", "GCV.Cp", c(options$method, "REML")[1]),
        select = isTRUE(options$select), gamma = c(options$gamma, 1)[1])
  }
  # mgcv's working residuals are Newton's. Ours are glm's for every link.
  fit$residuals <- (fit$y - fitted(fit)) / fit$family$mu.eta(fit$linear.predictors)
  link <- predict(fit, frame[rows, ], se.fit = TRUE)
  list(data = data, formula = formula, options = options, is_glm = is_glm, rows = rows - 1,
       link = c(link$fit), std_error = c(link$se.fit), deviance = deviance(fit),
       null_deviance = fit$null.deviance, df_resid = df.residual(fit), aic = AIC(fit),
       params = if (is_glm) unname(coef(fit)),
       leverage = unname(if (is_glm) hatvalues(fit) else fit$hat)[rows],
       residuals = sapply(c("deviance", "pearson", "response", "working"),
                          function(kind) unname(residuals(fit, kind)[rows]), simplify = FALSE))
}

write_values(list(
  polynomial = case("wage", "wage ~ poly(age, 4) + education"),
  raw_polynomial = case("auto", "mpg ~ poly(weight, 4, raw=TRUE)"),
  interactions = case("auto", "mpg ~ ns(weight, df=3) * factor(origin) + bs(year, df=4)"),
  nested = case("auto", "log(mpg) ~ 0 + factor(origin) / weight"),
  weighted = case("auto", "mpg ~ ns(horsepower, df=3)", weights = "cylinders"),
  logistic = case("wage", "I(wage > 150) ~ ns(age, df=3) + year", family = "binomial",
                  r_family = binomial()),
  trials = case("bikeshare", "cbind(casual, registered) ~ ns(temp, df=3)", family = "binomial",
                link = "cloglog", r_family = binomial("cloglog")),
  exposure = case("bikeshare", "casual ~ temp + offset(log(bikers))", family = "poisson",
                  r_family = poisson()),
  gamma_glm = case("auto", "mpg ~ ns(weight, df=3)", family = "gamma", r_family = Gamma()),
  main = case("wage", "wage ~ ns(age, df=4) + s(year) + C(education)",
              r = "wage ~ ns(age, df=4) + s(year, k=7) + education"),
  bases = case("boston", 'medv ~ s(lstat) + s(rm, bs="cr") + s(dis, bs="ps")'),
  by_gcv = case("auto", "mpg ~ s(weight) + s(year)", method = "GCV"),
  by_ml = case("auto", "mpg ~ s(weight) + s(year)", method = "ML", weights = "cylinders"),
  gamma = case("auto", "mpg ~ s(weight) + s(year)", gamma = 1.5),
  selected = case("boston", "medv ~ s(lstat) + s(age)", select = TRUE),
  order = case("auto", 'mpg ~ s(weight, m=3) + s(year, k=4, fx=TRUE)'),
  surface = case("boston", "medv ~ s(lstat, rm)"),
  tensor = case("auto", 'mpg ~ te(weight, year, k=c(5, 4), bs=c("cr", "tp"))'),
  decomposed = case("auto", "mpg ~ s(weight) + s(year) + ti(weight, year)"),
  overlapping = case("auto", "mpg ~ s(weight) + te(weight, year)"),
  by_factor = case("wage", "wage ~ s(age, by=jobclass) + jobclass"),
  by_number = case("auto", "mpg ~ s(year, by=weight)"),
  random = case("auto", 'mpg ~ s(weight) + s(name, bs="re")'),
  probit = case("wage", "I(wage > 150) ~ s(age) + jobclass", family = "binomial",
                link = "probit", r_family = binomial("probit")),
  ubre = case("wage", "I(wage > 150) ~ s(age)", family = "binomial", method = "GCV",
              r_family = binomial()),
  cloglog_ubre = case("auto", "I(mpg > 25) ~ s(acceleration)", family = "binomial", link = "cloglog",
                      method = "GCV", r_family = binomial("cloglog")),
  log_gamma = case("auto", "mpg ~ s(weight) + s(year)", family = "gamma", link = "log",
                   r_family = Gamma("log")),
  quasi = case("bikeshare", "bikers ~ s(hr) + s(temp)", family = "quasipoisson",
               r_family = quasipoisson()),
  cyclic = case("bikeshare", 'bikers ~ s(hr, bs="cc", period=24) + s(temp)',
                family = "negative_binomial", r = 'bikers ~ s(hr, bs="cc") + s(temp)',
                r_family = nb(), r_knots = list(hr = seq(0, 24, length.out = 10))),
  tweedie = case("bikeshare", "casual ~ s(hr) + s(temp)", family = "tweedie", r_family = tw())
), "gam")
