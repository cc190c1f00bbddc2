"""The checks of a model whose rows are compared in sets."""
