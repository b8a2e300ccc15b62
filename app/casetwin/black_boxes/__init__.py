"""The models whose answers casetwin assesses."""
