"""What every figure is made of: panels, scales and marks. None of it knows a model."""
