"""Answers that are means over many rows, with a few columns set to the same values in all."""
