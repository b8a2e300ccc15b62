"""Telling callers what happened."""
