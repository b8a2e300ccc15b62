"""The database, and large values in it."""
