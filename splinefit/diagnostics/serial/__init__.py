"""Whether residuals are correlated in time, within groups or in the order of the rows."""
