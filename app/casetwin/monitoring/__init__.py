"""How a model is doing over time."""
