# mgcv's fits with each of its less common bases.
source(file.path("tests", "r_values", "common.R"))
suppressMessages(library(mgcv))

set.seed(1)
n <- 150
data <- data.frame(x = round(10 * runif(n), 2), z = round(6 * runif(n), 2), w = round(runif(n), 2),
                   g = factor(sample(c("a", "b"), n, TRUE)), area = factor(sample(LETTERS[1:12], n, TRUE)))
data$y <- round(with(data, sin(x) + cos(z) * x / 5 + as.integer(area) / 8 + rnorm(n, 0, 0.4)), 3)
data <- transform(data, lat = 16 * x - 80, lon = 60 * z - 180)
nb <- setNames(lapply(1:12, function(i) LETTERS[intersect(i + c(-4, -1, 1, 4), 1:12)]), LETTERS[1:12])
new <- data[1:8, ]
new$x[1:2] <- c(-1, 11)

terms <- c(
  's(x, bs="ts") + s(w, bs="ts")', 's(x, z, bs="ts", k=20)', 's(x, bs="cs")',
  'g + s(x, bs="ts", by=g) + s(z, bs="cp", by=w)', 's(x, bs="cp", m=c(1, 1))',
  's(x, bs="bs") + s(z, bs="bs", m=c(2, 1))', 'x + s(x, m=c(2, 0))', 's(x, z, m=c(2, 0), k=20)',
  's(x, bs="ds") + s(z, bs="ds", m=c(1, 0))', 's(x, z, bs="ds", m=c(1, 0.5))',
  's(x, bs="gp") + s(z, bs="gp", m=c(-2, 2, 1.5))', 's(x, z, bs="gp", m=c(1, 5))',
  's(x, bs="gp", m=c(4, 1))', 's(x, bs="gp", m=c(5, 1))', 's(x, bs="ad", k=15, m=3)',
  sprintf('s(lat, lon, bs="sos", k=20, m=%d)', c(-2, -1, 0, 1, 3)),
  sprintf('s(lat, lon, bs="sos", k=20, m=%d, sp=0.1)', c(-2, -1, 0, 2)),
  's(area, bs="mrf", xt=list(nb=nb))', 'g + s(area, bs="mrf", xt=list(nb=nb), k=5, by=g)',
  'te(area, x, bs=c("mrf", "cr"), xt=list(nb=nb))', 'te(x, z, bs="ts")', 'ti(x, z, bs="ts")',
  'te(x, z, bs=c("bs", "cp"))', 'te(x, z, bs=c("ds", "gp"))'
)
fits <- lapply(setNames(nm = terms), function(term) {
  fit <- suppressWarnings(gam(as.formula(paste("y ~", term)), data = data, method = "REML"))
  link <- predict(fit, new, se.fit = TRUE)
  list(estimate = signif(c(link$fit), 6), std_error = signif(c(link$se.fit), 6), edf = sum(fit$edf))
})

without_f <- lapply(c(5, 11), function(k) {
  fit <- gam(y ~ s(area, bs = "mrf", xt = list(nb = nb), k = k), data = data[data$area != "F", ],
             method = "REML", drop.unused.levels = FALSE)
  list(k = k, estimate = c(predict(fit, data.frame(area = LETTERS[1:12]))))
})
write_values(list(data = as.list(data), new = as.list(new), nb = nb, fits = fits, without_f = without_f), "more_bases")
