"""A formula's terms together: learning them from data, and the model matrix of a chunk."""
