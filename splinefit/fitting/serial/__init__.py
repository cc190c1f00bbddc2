"""AR(1) errors: their correlation, the working model that has them, and the search for rho."""
