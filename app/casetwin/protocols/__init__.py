"""Other servers' protocols, so that existing callers keep their client."""
