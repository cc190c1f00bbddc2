# gam(sp=), xt=, np=, mc=, ord=, and the options of groups' curves and of sums, by mgcv.
source("tests/r_values/common.R")
suppressMessages(library(mgcv))
auto <- transform(shipped("auto"), g = factor(origin), h = factor(year > 75), a = acceleration,
                  w = weight / 300, area = factor(paste0("y", year)))
data <- as.list(auto)
n <- nrow(auto)
shifted <- function(x) sapply(0:5, function(lag) x[(seq_len(n) - 1 - lag) %% n + 1])
data <- c(data, list(W = shifted(auto$w), A = shifted(auto$a), Lag = matrix(0:5, n, 6, byrow = TRUE)))
rows <- c(3, 50, 111, 200, 287, 390)

# The 13 years are squares, four to a row.
areas <- levels(auto$area)
polys <- setNames(lapply(0:12, function(i) {
  cbind(i %% 4 + c(0, 1, 1, 0), i %/% 4 + c(0, 0, 1, 1))
}), areas)
bends <- crossprod(diff(diag(13), differences = 2))
dimnames(bends) <- list(areas, areas)
nb <- setNames(lapply(1:13, function(i) intersect(c(i - 1, i + 1), 1:13)), areas)

# `within` is in standard errors. It is wide where mgcv's basis of a null space is arbitrary.
case <- function(terms, within = 0.01, select = FALSE, sp = NULL) {
  formula <- paste("mpg ~", terms)
  fit <- gam(as.formula(formula), data = data, method = "REML", select = select, sp = sp)
  link <- predict(fit, se.fit = TRUE)
  list(formula = formula, select = select, sp = I(c(numeric(), sp)), within = within,
       rows = rows - 1, link = c(link$fit[rows]), std_error = c(link$se.fit[rows]),
       edf = sum(fit$edf))
}

write_values(list(
  model_sp = case('s(w) + s(g, bs="re") + te(a, year, k=3)', sp = c(0.5, -1, 2, 0.1)),
  model_sp_by_id = case("g + s(a, id=1, k=5) + s(w, by=g, k=5) + s(year, id=1)", sp = c(9, 1, -1, 0)),
  model_sp_own = case("s(w, sp=3) + s(year, k=4, fx=TRUE) + s(a)", sp = c(0.01, 2)),
  model_sp_select = case("s(w) + s(a)", select = TRUE, sp = c(1, 20, 3, 400)),
  sp_t2 = case("t2(w, a, k=4, sp=c(0.01, 1, 0.1))"),
  sp_t2_full = case('t2(w, a, k=4, bs="tp", full=TRUE, sp=c(0.01, 1, 0.1, 3, 0.003))'),
  sp_t2_random = case('t2(w, g, a, k=3, bs=c("cr", "re", "ps"), m=list(NA, NA, 1), sp=c(1, 0.1, 3, 0.01))'),
  sp_fs = case('s(w, g, bs="fs", k=5, sp=c(0.1, 0.01, 0.01))', 0.1),
  sp_fs_first_order = case('s(w, g, bs="fs", k=5, m=1, sp=c(0.1, 0.01))'),
  sp_sz = case('s(w, k=5) + s(w, g, bs="sz", k=5, sp=c(0.01, 1, 10))'),
  sp_sz_two = case('s(w, k=5) + s(w, h, bs="sz", k=5, sp=c(0.01, 1))'),
  sp_sz_crossed = case('s(w, g, h, bs="sz", k=4, sp=c(0.001, 1, 10, 0.1, 5, 0.01))'),
  sp_sz_id = case('s(w, g, bs="sz", k=5, id=1, sp=0.1)'),
  sp_sum = case("s(W, sp=0.5)"),
  sp_sum_by = case('s(Lag, by=W, k=5, bs="cr", sp=30)'),
  sp_sum_te = case("te(W, Lag, k=4, sp=c(1, 3))"),
  sum_ti = case("s(W, k=5) + ti(W, Lag, k=4)"),
  sum_t2 = case("t2(W, A, k=3)", 0.05),
  sum_pc = case("s(W, pc=10)"),
  sum_id = case('s(W, id=1, bs="cr") + s(A, id=1, bs="cr")'),
  all_points = case("s(w, xt=list(max.knots=3000, seed=2))"),
  polys = case('s(area, bs="mrf", xt=list(polys=polys))'),
  penalty = case('s(area, bs="mrf", xt=list(penalty=bends))'),
  penalty_reduced = case('s(area, bs="mrf", k=6, xt=list(penalty=bends))'),
  positions = case('s(area, bs="mrf", xt=list(nb=nb))'),
  ad_cr = case('s(w, bs="ad", k=12, m=3, xt=list(bs="cr"), sp=c(1, 30, 0.1))'),
  ad_cc = case('s(w, bs="ad", k=12, m=3, xt=list(bs="cc"), sp=c(1, 30, 0.1))'),
  ad_cp = case('s(w, bs="ad", k=12, m=4, xt=list(bs="cp"), sp=c(1, 30, 0.1, 3))'),
  ad_surface = case('s(w, a, bs="ad", k=6)', 0.05),
  ad_surface_sp = case('s(w, a, bs="ad", k=7, m=4)', sp = (1:16)^2 / 50),
  bs_two = case('s(w, bs="bs", m=c(3, 2, 1))'),
  bs_three = case('s(w, bs="bs", m=c(3, 2, 1, 0))'),
  bs_sp = case('s(w, bs="bs", m=c(3, 3, 1, 2), sp=c(1, 0.3, 10))'),
  id_fs_by = case('s(w, g, bs="fs", k=4, m=1, by=h, id=1)'),
  id_sz_by = case('s(w, k=4) + s(w, g, bs="sz", k=4, by=h, id=1)'),
  pc_ti = case("s(w) + s(a) + ti(w, a, k=4, pc=c(10, 15))"),
  fs_surface = case('s(w, a, g, bs="fs", k=8, sp=c(0.1, 0.01, 0.01, 0.01))', 0.3),
  sz_surface = case('s(w, a, k=8) + s(w, a, g, bs="sz", k=8, id=1)'),
  two_random = case('te(w, g, h, bs=c("cr", "re", "re"))'),
  two_random_sp = case('s(w) + ti(g, w, h, bs=c("re", "cr", "re"), sp=c(0.1, 3, 0.3))'),
  all_random = case('s(w) + te(g, h, bs="re")'),
  np = case('te(w, a, bs=c("tp", "ps"), np=FALSE)'),
  mc = case("s(w) + ti(w, a, k=4, mc=c(0, 1))"),
  ord = case("s(w) + s(a) + t2(w, a, k=4, ord=2)"),
  ord_lower = case("t2(w, a, k=4, ord=c(0, 1))")
), "options")
