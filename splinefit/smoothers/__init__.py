"""Smoothers that stand alone. Arrays in, arrays out."""
