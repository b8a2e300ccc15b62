"""Models, each a black box paired with its twin, and their versions."""
