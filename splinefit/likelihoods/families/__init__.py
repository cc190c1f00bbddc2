"""The families that have one predictor, a file each."""
