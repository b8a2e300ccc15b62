"""The queue of predictions that a person should check."""
