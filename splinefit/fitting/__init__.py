"""Penalized likelihood, and the choice of smoothness."""
