"""Formula text to terms and expression trees."""
