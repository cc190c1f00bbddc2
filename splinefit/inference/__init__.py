"""Covariances, tests and bands."""
