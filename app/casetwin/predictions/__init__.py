"""Answering queries, and the record of every answer."""
