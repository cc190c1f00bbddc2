"""Fitting a likelihood whose rows are coupled, as those of a risk set are."""
