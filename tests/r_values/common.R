# Shared by the scripts here. Run each from the project's root: Rscript tests/r_values/<topic>.R
shipped <- function(name) {
  read.csv(file.path("splinefit", "datasets", paste0(name, ".csv.gz")), stringsAsFactors = TRUE)
}

write_values <- function(values, topic) {
  path <- file.path("tests", "r_values", paste0(topic, ".json"))
  jsonlite::write_json(values, path, digits = I(12), auto_unbox = TRUE, na = "null")
}
