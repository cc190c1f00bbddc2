# Measure one R function on one job: Rscript speed.R FOLDER NAME. See speed_measure.py.
suppressMessages({library(mgcv); library(splines); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
name <- commandArgs(TRUE)[2]
job <- read_json(file.path(folder, "job.json"), simplifyVector = TRUE)

column <- function(x) readBin(file.path(folder, paste0(x, ".bin")), "double", job$rows)
data <- as.data.frame(sapply(c(job$predictors, "y"), column, simplify = FALSE))
for (x in job$factors) data[[x]] <- factor(data[[x]])
new <- head(data, job$compared)
formula <- as.formula(job$formula)

fit <- function() {
  fitted <- switch(name,
    gam = gam(formula, job$family, data, method = "REML"),
    bam = bam(formula, job$family, data, discrete = TRUE, nthreads = job$threads),
    smooth.spline = smooth.spline(data$x, data$y, all.knots = TRUE),
    loess = loess(formula, data)
  )
  capture.output(print(if (name == "smooth.spline") fitted else summary(fitted)))
  fitted
}

answer <- function(fitted) switch(name,
  gam = setNames(lapply(predict(fitted, new, se.fit = TRUE), as.vector), c("estimate", "std_error")),
  bam = list(estimate = as.vector(predict(fitted, new, discrete = FALSE))),
  smooth.spline = list(estimate = predict(fitted, new$x)$y),
  loess = list(estimate = as.vector(predict(fitted, new)))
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
for (i in seq_len(job$repeats)) record(list(warm = min(found$warm, seconds(fit()))))
