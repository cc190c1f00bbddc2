"""Figures of result tables. They compute nothing themselves."""
