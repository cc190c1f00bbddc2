"""Checks of a fit's assumptions. Each gives a verdict, and a remedy if it finds a fault."""
