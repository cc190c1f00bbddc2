"""Likelihoods that compare each event with the rows that could have had it."""
