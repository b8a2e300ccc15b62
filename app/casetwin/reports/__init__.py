"""Whether to trust a version's confidence, and the health of a case base."""
