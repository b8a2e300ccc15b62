"""Scoring a whole file as a job."""
