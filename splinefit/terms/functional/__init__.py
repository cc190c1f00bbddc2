"""Terms of several columns at once: signals, matrix columns and lags."""
