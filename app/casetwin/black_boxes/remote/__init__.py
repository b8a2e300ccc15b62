"""A black box on a model server."""
