"""Bringing a database up to this release."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from casetwin.problems import Misconfigured
from casetwin.storage.database import Database

MIGRATION_LOCK = int.from_bytes(b"casetwin")


def configuration(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "casetwin_migrations:")
    return config


def migrate(database: Database, revision: str = "head") -> None:
    """Migrate in one transaction under a lock, so that replicas that start together do it once."""
    with database.write() as db:
        if not database.is_sqlite:
            db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        config = configuration(db)
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        found = MigrationContext.configure(db).get_current_revision()
        if found is not None and found not in known:
            raise Misconfigured(
                f"The database is at revision {found}, from a newer release of casetwin. "
                "It was left untouched; upgrade casetwin."
            )
        command.upgrade(config, revision)


def require_current(db: Connection) -> None:
    found = MigrationContext.configure(db).get_current_revision()
    if found is None:
        raise Misconfigured(
            "There is no casetwin database here. Check CASETWIN_DATA_DIR and CASETWIN_DATABASE_URL."
        )
    if found != ScriptDirectory.from_config(configuration(db)).get_current_head():
        raise Misconfigured(
            f"The database is at revision {found}, of another release of casetwin. Use that one."
        )
