"""The shape of a curve along one number: its slopes, jumps and peak."""
