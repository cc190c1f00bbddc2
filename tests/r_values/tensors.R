# sp=, id=, pc=, d=, t2 and the hierarchical models of Pedersen et al. (2019), by mgcv.
source("tests/r_values/common.R")
suppressMessages(library(mgcv))
auto <- transform(shipped("auto"), origin = factor(origin), a = acceleration, w = weight / 300)
rows <- c(3, 50, 111, 200, 287, 390)

# `within` is in standard errors. It is wide where mgcv's basis of a null space is arbitrary.
case <- function(terms, within = 0.01, select = FALSE) {
  formula <- paste("mpg ~", terms)
  fit <- gam(as.formula(formula), data = auto, method = "REML", select = select)
  link <- predict(fit, auto[rows, ], se.fit = TRUE)
  effects <- predict(fit, auto[rows, ], type = "terms")
  list(formula = formula, select = select, within = within, rows = rows - 1, link = c(link$fit),
       std_error = c(link$se.fit), edf = sum(fit$edf), last_effect = unname(effects[, ncol(effects)]))
}

surface <- 'te(a, w, bs=c("cc", "tp"), k=c(4, 4), m=2)'
by_group <- 't2(a, w, origin, bs=c("cc", "tp", "re"), k=c(4, 4, 3), m=2, full=TRUE)'
write_values(list(
  sp_tp = case("s(w, sp=0.5)"),
  sp_cr_by = case('origin + s(w, by=origin, bs="cr", sp=300)'),
  sp_ps_cc = case('s(w, bs="ps", sp=20) + s(a, bs="cc", sp=20)'),
  sp_ts_bs = case('s(w, bs="ts", sp=2) + s(a, bs="bs", sp=20)'),
  sp_gp = case('s(w, bs="gp", sp=0.01)'),
  sp_ds = case('s(w, a, bs="ds", sp=0.01)'),
  sp_ad = case('s(w, bs="ad", k=20, sp=c(1, 10, 100, 10, 1))'),
  sp_surface = case("s(w, a, sp=0.5)"),
  sp_te = case('te(w, a, bs=c("tp", "cr"), sp=c(3, -1))'),
  sp_ti = case("s(w) + s(a) + ti(w, a, sp=c(0.1, 1))"),
  sp_fx = case("te(w, a, k=4, fx=c(TRUE, FALSE), sp=2)"),
  sp_select = case("s(w, sp=c(0.5, 30))", select = TRUE),
  sp_random = case('s(w) + s(origin, a, bs="re", sp=5)'),
  sp_random_tensor = case('te(origin, w, bs=c("re", "cr"), sp=c(0.1, 5))'),
  id_by = case("origin + s(w, by=origin, id=1)"),
  id_pooled = case('s(w, id="a", k=6) + s(a, id="a")'),
  id_multiplier = case("s(w, id=1) + s(w, by=a, id=1)"),
  id_tensors = case("origin + te(w, a, k=3, by=origin, id=1)"),
  id_sp = case("s(w, id=1, sp=0.1) + s(a, id=1)"),
  pc = case("s(w, pc=10)"),
  pc_named = case("te(w, a, pc=list(a=15, w=10))"),
  pc_multiplier = case("s(w, by=a, pc=10)"),
  d = case("te(w, a, year, d=c(2, 1), k=c(10, 4))"),
  d_ti = case("s(w, a, k=10) + s(year) + ti(w, a, year, d=c(2, 1), k=c(10, 4))"),
  d_random = case('te(w, a, origin, d=c(2, 1), bs=c("tp", "re"), k=c(8, 3))'),
  margins = case('te(w, a, bs=c("ps", "tp"), m=list(c(2, 1), 3), k=c(6, 5))'),
  t2 = case("t2(w, a, k=4)", 0.5),
  t2_full = case("t2(w, a, k=4, full=TRUE)", 0.5),
  t2_tp = case('t2(w, a, k=4, bs="tp")'),
  t2_tp_full = case('t2(w, a, k=4, bs="tp", full=TRUE)'),
  t2_select = case('t2(w, a, k=4, bs="tp")', select = TRUE),
  t2_shrinkage = case('t2(w, a, k=4, bs="ts")'),
  t2_d = case('t2(w, a, year, d=c(2, 1), bs="tp", k=c(8, 4))'),
  G = case('s(w, k=5, bs="tp") + s(origin, k=3, bs="re")'),
  GS = case('s(w, k=5, m=2) + s(w, origin, k=5, bs="fs", m=2)', 0.5),
  GI = case('s(w, k=5, m=2) + s(w, by=origin, k=5, m=1, bs="tp") + s(origin, bs="re", k=3)'),
  S = case('s(w, origin, k=5, bs="fs", m=2)', 0.5),
  I = case('s(w, by=origin, k=5, bs="tp", m=2) + s(origin, bs="re", k=3)'),
  GS_surface = case(paste(surface, "+", by_group)),
  GI_surface = case(paste("origin +", surface,
                          '+ te(a, w, by=origin, bs=c("cc", "tp"), k=c(4, 3), m=1)')),
  I_surface = case('origin + te(a, w, by=origin, bs=c("cc", "tp"), k=c(4, 4), m=2)'),
  S_surface = case(by_group)
), "tensors")
