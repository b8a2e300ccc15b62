"""Making, finding and revoking keys."""

import hashlib
import secrets
import time

from sqlalchemy import Connection, func, select

from casetwin.events.actions import record
from casetwin.keys.key import Key
from casetwin.keys.shapes import CreatedKey, KeyDocument, NewKey
from casetwin.keys.tables import keys
from casetwin.problems import Conflict, NotFound, NotSignedIn
from casetwin.settings import new_secret
from casetwin.web.shapes import Page, Paging


def digest(secret: str) -> str:
    """A fast hash is enough, since the secrets are 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(db: Connection, by: Key, new: NewKey) -> CreatedKey:
    secret, now = new_secret(), time.time()
    # The time in front makes the order of ids the order of making.
    key_id = f"{int(now * 1000):011x}{secrets.token_hex(3)}"
    fields = {"id": key_id, "created": now, "revoked": None, **new.model_dump()}
    db.execute(keys.insert().values(digest=digest(secret), **fields))
    record(db, by, "key.created", key_id, role=new.role)
    return CreatedKey.model_validate(fields | {"key": secret})


def find(db: Connection, secret_digest: str) -> Key:
    row = db.execute(select(keys).where(keys.c.digest == secret_digest, keys.c.revoked.is_(None))).first()
    if row is None:
        raise NotSignedIn("This key is unknown or revoked. Ask an admin for another.")
    return Key(row.id, row.name, row.role, row.models and tuple(row.models), row.case_values)


def page(db: Connection, paging: Paging) -> Page[KeyDocument]:
    return paging.page(db, select(keys), keys.c.id, KeyDocument.model_validate)


def revoke(db: Connection, by: Key, key_id: str) -> None:
    if key_id == "admin":
        raise Conflict("The first admin key is in the settings. Change CASETWIN_ADMIN_KEY to replace it.")
    revoked = func.coalesce(keys.c.revoked, time.time())
    if not db.execute(keys.update().where(keys.c.id == key_id).values(revoked=revoked)).rowcount:
        raise NotFound("There is no key with this id. GET /v1/keys lists them.")
    record(db, by, "key.revoked", key_id)
