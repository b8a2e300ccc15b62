"""Who is signed in. Sessions are rows, so that any replica can answer."""

import secrets
import time

from sqlalchemy import Connection, select

from casetwin.console.tables import sessions
from casetwin.keys.actions import digest
from casetwin.problems import NotSignedIn

SESSION_SECONDS = 12 * 3600


def new_token() -> str:
    return secrets.token_urlsafe(32)


def derive(token: str, purpose: str) -> str:
    """A secret of this session's own, which a page or a row can hold without giving the cookie away."""
    return digest(f"{purpose}:{token}")


def begin(db: Connection, secret: str) -> str:
    """A session for a key that has been checked, and the token for its cookie."""
    token, expires = new_token(), time.time() + SESSION_SECONDS
    db.execute(sessions.insert().values(digest=digest(token), key_digest=digest(secret), expires=expires))
    return token


def key_digest(db: Connection, token: str) -> str:
    standing = sessions.c.digest == digest(token), sessions.c.expires > time.time()
    found: str | None = db.scalar(select(sessions.c.key_digest).where(*standing))
    if found is None:
        raise NotSignedIn("Your session has ended. Sign in again.")
    return found


def end(db: Connection, token: str) -> None:
    db.execute(sessions.delete().where(sessions.c.digest == digest(token)))
