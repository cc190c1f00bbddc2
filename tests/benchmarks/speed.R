# Measure one R function on one job: Rscript speed.R FOLDER NAME. See speed_measure.py.
folder <- commandArgs(TRUE)[1]
name <- commandArgs(TRUE)[2]
package <- switch(name, gam = , bam = "mgcv", lmer = "lme4", coxph = "survival", "stats")
suppressMessages({library(package, character.only = TRUE); library(splines); library(jsonlite)})
job <- read_json(file.path(folder, "job.json"), simplifyVector = TRUE)

column <- function(x) readBin(file.path(folder, paste0(x, ".bin")), "double", job$rows)
data <- as.data.frame(sapply(job$stored, column, simplify = FALSE))
for (x in job$factors) data[[x]] <- factor(data[[x]])
new <- head(data, job$compared)
formula <- as.formula(paste(if (name == "coxph") "Surv(y, event) ~" else "y ~", job$right_side))
if (job$response == "location_scale") {
  formula <- lapply(strsplit(sub(" [+] ([^+]*)$", ";~ \\1", deparse1(formula)), ";")[[1]], as.formula)
}

family <- function() switch(job$response,
  negative_binomial = nb(), tweedie = , weighted_tweedie = tw(), location_scale = gaulss(),
  cox = cox.ph(), serial = gaussian(), job$response
)
weights <- if (job$response == "cox") data$event else data$weight
rho <- if (job$response == "serial") job$rho else 0

fit <- function() {
  fitted <- switch(name,
    gam = gam(formula, family(), data, weights = weights, method = "REML"),
    bam = bam(
      formula, family(), data, weights = weights, rho = rho, discrete = TRUE, nthreads = job$threads
    ),
    lmer = lmer(formula, data),
    coxph = coxph(formula, data),
    smooth.spline = smooth.spline(data$x, data$y, all.knots = TRUE),
    loess = loess(formula, data)
  )
  capture.output(print(if (name == "smooth.spline") fitted else summary(fitted)))
  fitted
}
if (job$is_script) {
  fit()
  quit()
}

first_column <- function(values) as.matrix(values)[, 1]
answer <- function(fitted) switch(name,
  gam = setNames(lapply(predict(fitted, new, se.fit = TRUE), first_column), c("estimate", "std_error")),
  bam = list(estimate = as.vector(predict(fitted, new, discrete = FALSE))),
  smooth.spline = list(estimate = predict(fitted, new$x)$y),
  list(estimate = as.vector(predict(fitted, new)))
)

resident_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

seconds <- function(work) {
  started <- Sys.time()
  force(work)
  as.numeric(Sys.time() - started, units = "secs")
}

found <- list()
record <- function(figures) {
  found <<- modifyList(found, figures)
  write_json(found, file.path(folder, paste0(name, ".json")), auto_unbox = TRUE, digits = NA)
}

invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- resident_bytes("VmRSS")
first <- seconds(fitted <- fit())
record(list(first = first, memory = resident_bytes("VmHWM") - before))
record(answer(fitted))
rm(fitted)
if (first < job$repeated_below) {
  for (i in seq_len(job$repeats)) record(list(warm = min(found$warm, seconds(fit()))))
}
