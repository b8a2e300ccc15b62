"""What may be wrong with a case base."""
