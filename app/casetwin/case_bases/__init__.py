"""Case bases and their revisions."""
