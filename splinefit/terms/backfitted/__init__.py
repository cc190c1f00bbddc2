"""Local regression terms."""
