"""Tables with a few rows for each variable."""
