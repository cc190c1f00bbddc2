"""A model with the log link as a base rate times a relativity for each band of each variable."""
