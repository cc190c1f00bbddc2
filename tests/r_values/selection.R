# Cross-validation by refitting, drop1, step and update.
source("tests/r_values/common.R")
library(splines)
library(mgcv)

auto <- shipped("auto")
auto$fold <- seq_len(nrow(auto)) %% 5
holed <- auto
holed$acceleration[seq(3, nrow(auto), 9)] <- NA

held_out <- function(fit, deviance) {
  rows <- numeric(nrow(auto))
  for (k in 0:4) {
    held <- auto[auto$fold == k, ]
    mu <- suppressWarnings(predict(fit(auto[auto$fold != k, ]), held, type = "response"))
    rows[auto$fold == k] <- deviance(held, mu)
  }
  mean(rows)
}
squared <- function(d, mu) (d$mpg - mu)^2

dropped <- function(fit, test) {
  table <- drop1(fit, test = test)[-1, ]
  without <- lapply(rownames(table), function(term) {
    update(fit, paste(". ~ . -", term), subset = complete.cases(acceleration))
  })
  list(
    df = table$Df, deviance = sapply(without, deviance), aic = sapply(without, AIC),
    statistic = table[[ncol(table) - 1]], p_value = table[[ncol(table)]]
  )
}
stepped <- function(fit) list(terms = I(attr(terms(fit), "term.labels")), aic = AIC(fit))

wide <- mpg ~ ns(horsepower, 3) + ns(weight, 3) + displacement + year + factor(origin) + cylinders +
  acceleration + year:factor(origin)
write_values(list(
  folds = list(
    bs = held_out(function(d) lm(mpg ~ bs(weight, df = 6), d), squared),
    smooth = held_out(function(d) gam(mpg ~ s(weight), data = d, method = "REML"), squared),
    binomial = held_out(
      function(d) glm(mpg > 25 ~ ns(weight, 2), binomial, d),
      function(d, mu) binomial()$dev.resids(as.numeric(d$mpg > 25), mu, 1)
    )
  ),
  drop1 = list(
    gaussian = dropped(lm(mpg ~ ns(weight, 3) + acceleration + year * factor(origin), holed), "F"),
    binomial = dropped(glm(mpg > 25 ~ ns(weight, 2) + acceleration + year, binomial, holed), "Chisq")
  ),
  step = list(
    backward = stepped(step(lm(wide, auto), trace = 0)),
    bic = stepped(step(lm(wide, auto), k = log(nrow(auto)), trace = 0)),
    forward = stepped(step(lm(mpg ~ 1, auto), wide, direction = "forward", trace = 0)),
    both = stepped(step(
      lm(mpg ~ cylinders + displacement, auto),
      list(lower = ~cylinders, upper = ~ (cylinders + displacement + weight + year)^2), trace = 0
    ))
  )
), "selection")
