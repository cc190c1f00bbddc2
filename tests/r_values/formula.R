source("tests/r_values/common.R")

# Terms, and the number of columns of each, for written and for random formulas.
set.seed(1)
crossed <- expand.grid(a = factor(1:2), b = factor(1:3), c = factor(1:4), x = 1:2, z = 1:2)
random_side <- function(depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(names(crossed), 1))
  operator <- sample(c("+", "+", "*", ":", "/", "%in%"), 1)
  text <- paste(random_side(depth - 1), operator, random_side(depth - 1))
  if (runif(1) < 0.5) text else paste0("(", text, ")", if (operator == "+" && runif(1) < 0.4) "^2")
}
formulas <- c(
  "~ b %in% a", "~ a / (b + c)", "~ (a + b) / c", "~ (a + b + c)^3 - a:b", "~ b:a + a", "~ .^2",
  "~ . - x", "~ a + (b - 1)", "~ -1 + a + b", "~ 0 + x + a:b", "~ a - 0", "~ 0 + a + 1", "~ 1",
  "~ x:a + x:b", "~ a - (b - 1) - 1", "~ (a * b + c)^2", "~ -b + a + b + a:b", "~ x:z + x:a",
  paste("~", replicate(150, random_side(3)), sample(c("", "", "- 1", "+ 0", "- a"), 150, TRUE))
)
expansions <- lapply(formulas, function(text) {
  parsed <- terms(as.formula(text), data = crossed)
  labels <- attr(parsed, "term.labels")
  columns <- model.matrix(parsed, crossed)
  list(
    formula = text, intercept = attr(parsed, "intercept") == 1, terms = I(labels),
    widths = I(tabulate(attr(columns, "assign"), length(labels)))
  )
})

rows <- data.frame(
  x = c(-2.5, 0, 1, NA, 3, 7.25, 12), z = c(1, NA, 2, 5, 3, 0.5, 40),
  g = factor(c("b", "a", NA, "c", "a", "b", "b"), c("c", "a", "b")),
  h = factor(c("v", "v", "w", "z", NA, "w", "z"), c("z", "u", "w", "v")),  # u is unused
  day = as.Date("2020-01-01") + c(0, 1, 2, 3, 4, NA, 6)
)
texts <- c(
  "-x^2", "2^-z", "z^2^0.5", "x - z - 1 + 2 * z", "x / z * 2", "-x %% 3", "2 * x %/% 2", "x^0",
  "!x > 1", "x > 1 | z > 2 & x < 0", "x > 0 & z > 1", "x >= 0 | z > 4", "!is.na(x) & x != 1",
  "log(z, base = 3)", "log(z, 2) + log10(z) + log1p(z)", "sqrt(abs(x)) * sign(x)", "round(x)",
  "round(z / 3, 2)", "floor(x) + ceiling(z)", "as.integer(x)", "sin(2 * pi * x / 24)", "plogis(x)",
  "qlogis(z / 50)", "pmin(x, z, 2)", "pmax(x, z, na.rm = TRUE)", "ifelse(x > 0, log(x), 0)",
  "ifelse(x > 0, log(x), NA)", "as.numeric(x > 0)", "as.numeric(g)", "as.numeric(factor(z))",
  "scale(x)", "scale(x, center = FALSE)", "scale(x, scale = FALSE)", "scale(x, 1)", "scale(x, 1, 2)",
  "x - mean(x, na.rm = TRUE)", "x / sd(z, na.rm = TRUE)", "x / var(z, na.rm = TRUE)",
  "x > median(x, na.rm = TRUE)", "x / sum(z, na.rm = TRUE)", "x - quantile(z, 0.3, na.rm = TRUE)",
  "x / IQR(x, na.rm = TRUE)", "g == 'a'", "g != 'b' | x > 5", "z == '2'", "cut(x, 3)", "cut(z, 4L)",
  "cut(x * 1000, 3)", "cut(x + 1000, 3)", "cut(x, 3, right = FALSE)", "cut(x, c(0, 1, 12))",
  "cut(x, c(0, 1, 12), include.lowest = TRUE)", "cut(x, 3, dig.lab = 5)", "cut(x, 2, FALSE)",
  "cut(x, c(0, 1, 12), right = FALSE, include.lowest = TRUE)", "cut(x, seq(-5, 15, by = 5))",
  "cut(x, c(-Inf, 0, Inf), c('low', 'high'))", "cut(z, quantile(z, 0:2 / 2, na.rm = TRUE))",
  "factor(z)", "factor(g, levels = c('b', 'a'))", "factor(g, labels = c('C', 'A', 'B'))",
  "factor(g, c('a', 'b', 'c'), c('u', 'v', 'u'))", "relevel(g, ref = 'b')", "relevel(g, 2)",
  "interaction(g, factor(z))", "factor(ifelse(x > 0, 'up', 'down'))",
  "pnorm(x, 1, 4)", "pnorm(q = x, sd = 4, lower.tail = FALSE, log.p = TRUE)", "plogis(x, 1, 2, FALSE)",
  "qnorm(z / 50, 1, 2, FALSE)", "qlogis(p = z / 50, scale = 2)", "scale(x)[, 1]",
  "factor((x + 0.1) - x + 1)", "factor(z * 0.1, levels = c(0.3, 0.1, 0.2))",
  "factor(z / 10, levels = seq(0.1, 0.5, 0.1), labels = 1:5)", "factor((x + 0.1) - x + 1, labels = 'one')",
  "interaction(g, (z + 0.1) - z + 1)", "factor(g, exclude = c('a', NA))",
  "factor(g, c('a', 'b', 'c'), c('B', 'C'), 'a')", "factor(h, labels = 1:3)", "as.numeric(h)",
  "as.numeric(factor(h))", "as.numeric(as.factor(h))", "as.numeric(I(factor(z)))",
  "as.numeric(ordered(h))", "relevel(factor(h), 2)", "relevel(as.factor(h), 3)", "relevel(g, 2.0)",
  "as.numeric(interaction(g, h))", "as.numeric(interaction(g, h, drop = TRUE))",
  "as.numeric(interaction(factor(h), g))", "as.numeric(as.character(factor(z)))",
  "factor(as.character(z * 4))", "factor(as.character(x > 0))", "factor(as.character(x / 3e4))",
  "factor(as.character(day))", "factor(paste(is.na(x), 'and', is.na(z)))",
  "factor(paste0('g', 2 * is.na(g)))", "factor(paste(is.na(x), 0.1 + 0.2, sep = '_'))",
  "cut(z, 3, paste0('Q', 1:3))", "cut(day, as.Date(c('2020-01-01', '2020-01-03', '2020-01-07')), FALSE)",
  "cut(day, 2, FALSE)", "cut(z / 10, seq(0, by = 0.1, length.out = 7), FALSE)"
)
expressions <- lapply(texts, function(text) {
  value <- suppressWarnings(eval(str2lang(text), rows))
  if (text == "x^0") value[is.na(rows$x)] <- NA  # here a missing value always stays missing
  if (!is.factor(value)) return(list(text = text, values = as.numeric(value)))
  list(text = text, values = as.character(value), levels = I(levels(value)))
})

constants <- lapply(
  c(
    "-1:2", "1:3 / 4", "2^(0:3)", "5:3", "seq(0, 0.3, 0.1)", "seq(4)", "seq(0, 24, length.out = 5)",
    "seq(from = 2, by = 3, length = 3)", "rep(c(1, 2), each = 2, times = 2)", "c(1, c(2, 3) * 2)",
    "range(x, na.rm = TRUE)", "quantile(z, na.rm = TRUE)", "log(c(1, 10))", "mean(1:4)",
    "mean(x, 0.2, TRUE)", "mean(z, trim = 0.34, na.rm = TRUE)", "mean(x, 0.7, TRUE)", "mean(x, 0, TRUE)",
    "mean(c(1, 1, 1, 2, 9, 9, 30), 0.3)", "sum(1:3, 100)", "sum(x, z, TRUE, na.rm = TRUE)",
    "sd(1:5, FALSE)", "sd(x, TRUE)", "var(x, NULL, TRUE)", "median(x, TRUE)", "IQR(z, TRUE, 6)",
    sprintf("quantile(z, 0:12 / 12, TRUE, FALSE, %d)", 1:9), "quantile(1:10, 1:19 / 20, type = 2)",
    "seq(to = 8, length.out = 3)", "seq(to = 8, by = 2, length.out = 3)", "seq(to = 4)", "seq(5, by = -2)",
    "seq(2, length.out = 2.5)", "1:2.99999999", "1.5:4", "rep(1:2, 2, 5)", "rep(1:3, c(2, 0, 1))",
    "rep(1:2, each = 2, len = 3)", "quantile(z, na.rm = TRUE)[2:4]", "range(x, na.rm = TRUE)[2]",
    "seq(0, 1, 0.25)[-c(1, 5)]", "c(5, 6, 7)[[2]]", "c(5, 6, 7)[c(TRUE, FALSE)]", "-c(5, 6, 7)[-1][2]^2",
    "2:c(4, 9)[1]", "round(-100:100 / 20, 1)", "round(1:200 / 200 + 2, 2)", "round(1:40 * 5, -1)",
    "round(1234.567, 1.6)", "round(0:9 + 0.5)"
  ),
  function(text) list(text = text, values = I(unname(eval(str2lang(text), rows))))
)

contrasts <- list(
  contr.sum = contr.sum(5), contr.helmert = contr.helmert(5), contr.poly = contr.poly(5),
  contr.SAS = contr.SAS(5),
  contr.diff = solve(rbind(1 / 5, diff(diag(5))))[, -1]  # the mean, then successive differences
)
points <- data.frame(u = c(1, 2, 4, 7, 8, 9, 13, 3), v = c(5, 3, 8, 1, 9, 2, 4, 4.5))
polynomials <- lapply(
  c("poly(u, v, degree = 3)", "polym(u, v, u * v, degree = 2, raw = TRUE)", "poly(cbind(u, v), 2)"),
  function(text) list(text = text, columns = unname(unclass(eval(str2lang(text), points))[, ]))
)
write_values(
  list(
    points = points, polynomials = polynomials,
    expansions = expansions, expressions = expressions, constants = constants,
    contrasts = lapply(contrasts, unname), last_of_poly_20 = contr.poly(20)[, 19]
  ),
  "formula"
)
