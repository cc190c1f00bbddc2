"""Whether a term's basis is too small."""
