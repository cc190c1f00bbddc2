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
# drop1 scales F by the mean deviance, and anova by the Pearson statistic.
both_tests <- function(formula, family) {
  fit <- glm(formula, family, auto, control = list(epsilon = 1e-13))
  table <- drop1(fit, test = "F")[-1, ]
  pairs <- lapply(rownames(table), function(term) {
    smaller <- glm(update(formula, paste(". ~ . -", term)), family, auto, control = fit$control)
    anova(smaller, fit, test = "F")[2, ]
  })
  list(
    deviance = table$Deviance, drop1 = table[["F value"]],
    statistic = sapply(pairs, `[[`, "F"), p_value = sapply(pairs, `[[`, "Pr(>F)")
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
  estimated_scale = list(
    gamma = both_tests(mpg ~ ns(weight, 3) + acceleration + factor(origin), Gamma),
    quasipoisson = both_tests(cylinders ~ ns(weight, 3) + acceleration + factor(origin), quasipoisson),
    quasibinomial = both_tests(mpg > 25 ~ weight + acceleration + factor(origin), quasibinomial)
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
