"""Distributions with a predictor for each parameter, whose derivatives come from the density."""
