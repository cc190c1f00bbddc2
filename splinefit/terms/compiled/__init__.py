"""The sparse form of large model matrices, and the compiled loops that multiply it."""
