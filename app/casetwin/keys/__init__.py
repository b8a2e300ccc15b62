"""Keys and their roles."""
