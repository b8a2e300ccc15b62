from sqlalchemy import Column, ForeignKey, Table

from casetwin.storage.database import Json, metadata


def _results(name: str, subject: str) -> Table:
    """The latest job for each subject, and the latest result, which stays until that job replaces it."""
    return Table(
        name,
        metadata,
        Column("subject_id", ForeignKey(subject, ondelete="CASCADE"), primary_key=True, autoincrement=False),
        Column("job_id", ForeignKey("jobs.id"), nullable=False),
        Column("result", Json),
    )


comparisons = _results("comparisons", "versions.id")
health_reports = _results("health_reports", "case_bases.id")
