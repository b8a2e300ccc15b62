"""Taking a case or a prediction out of everything that is stored."""
