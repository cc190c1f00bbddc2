"""The search for the parameters of the penalties."""
