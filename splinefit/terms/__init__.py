"""One file a kind of term: its variables, columns and penalty."""
