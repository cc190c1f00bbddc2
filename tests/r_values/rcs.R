# Harrell's knots and columns, by Hmisc, whose function rms's rcs calls.
source("tests/r_values/common.R")
suppressMessages(library(Hmisc))
boston <- shipped("boston")

case <- function(column, n_knots, n_rows = nrow(boston)) {
  columns <- suppressWarnings(rcspline.eval(boston[[column]][1:n_rows], nk = n_knots, inclx = TRUE))
  list(formula = sprintf("rcs(%s, %d)", column, n_knots), n_rows = n_rows,
       knots = attr(columns, "knots"), first_rows = columns[1:5, ])
}

write_values(list(
  three = case("lstat", 3), four = case("lstat", 4), seven = case("lstat", 7),
  few_rows = case("lstat", 4, 60), tied_low = case("zn", 4), tied_high = case("age", 5),
  tied_inside = case("rad", 5), few_values = case("rad", 7)
), "rcs")
