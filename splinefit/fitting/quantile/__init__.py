"""Fitting a quantile, whose loss is first tuned to the data."""
