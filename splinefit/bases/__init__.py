"""One file a basis: learned state, evaluation and penalty."""
