"""Models with local regression terms: a loop around the penalized fit."""
