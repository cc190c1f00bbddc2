"""Terms that hold the departures of groups: random effects, and a curve for each group."""
