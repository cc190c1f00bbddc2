# Scores of held-out rows, and the bootstrap's correction for optimism, by rms.
source("tests/r_values/common.R")
suppressMessages(library(rms))
auto <- shipped("auto")
auto$foreign <- as.numeric(auto$origin > 1)
train <- auto[seq(1, nrow(auto), 3), ]
test <- auto[-seq(1, nrow(auto), 3), ]

logistic <- foreign ~ rcs(weight, 4) + rcs(mpg, 3) + acceleration + year
fit <- lrm(logistic, train, x = TRUE, y = TRUE)
held_out <- val.prob(predict(fit, test, type = "fitted"), test$foreign, pl = FALSE)
counts <- glm(cylinders ~ weight + year, poisson, train)
line <- glm(test$cylinders ~ predict(counts, test), poisson)

# With the rows of each resample, which the same seed gives again.
validated <- function(fit, B = 10) {
  set.seed(1)
  table <- validate(fit, B = B)
  set.seed(1)
  list(apparent = as.list(table[, "index.orig"]), optimism = as.list(table[, "optimism"]),
       rows = t(replicate(B, sample(nrow(train), replace = TRUE))))
}
write_values(list(
  held_out = as.list(held_out[c("C (ROC)", "Brier", "Intercept", "Slope")]),
  poisson_line = unname(coef(line)),
  logistic = validated(fit),
  linear = validated(ols(mpg ~ rcs(weight, 4) + rcs(horsepower, 4) + year, train, x = TRUE, y = TRUE))
), "validation")
