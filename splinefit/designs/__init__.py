"""Terms to blocks of the model matrix."""
