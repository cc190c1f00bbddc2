"""Typed columns, and passes over them."""
