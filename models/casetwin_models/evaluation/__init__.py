"""How well a confidence does on held-out answers."""
