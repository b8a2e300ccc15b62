"""What turned out to be true, and learning from it."""
