"""The row that the readiness probe writes."""

from sqlalchemy import Column, Double, Table

from casetwin.storage.database import metadata

pulse = Table("pulse", metadata, Column("checked", Double, nullable=False))
