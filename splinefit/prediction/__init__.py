"""Predictions, and the curves, contrasts and slopes of a reference grid."""
