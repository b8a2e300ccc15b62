"""A module for each part of the console. A page reads its form, calls what the API calls, and renders."""
