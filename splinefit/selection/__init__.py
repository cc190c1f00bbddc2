"""Choosing among models: nested tests, cross-validation and stepwise search."""
