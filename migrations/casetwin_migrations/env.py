"""Runs on the connection, and inside the transaction, that the caller hands over."""

from alembic import context

given = context.config.attributes
context.configure(connection=given["connection"], target_metadata=given.get("metadata"), render_as_batch=True)
context.run_migrations()
