"""A file between its upload and its registration, kept so that it is sent once and read many times."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import select
from starlette.datastructures import UploadFile

from casetwin.console.tables import pending_files
from casetwin.files.reader import spooled_blocks
from casetwin.keys.key import Key
from casetwin.problems import NotFound
from casetwin.service import Service
from casetwin.storage import blobs

PENDING_SECONDS = 4 * 3600


def keep(service: Service, key: Key, upload: UploadFile) -> str:
    blob_id = blobs.put(service.db, upload.file)
    filename = "".join(filter(str.isprintable, upload.filename or ""))[:200]
    with service.db.write() as db:
        about = {"key_id": key.id, "filename": filename, "expires": time.time() + PENDING_SECONDS}
        db.execute(pending_files.insert().values(blob_id=blob_id, **about))
    return blob_id


def filename(service: Service, key: Key, blob_id: str) -> str:
    """It raises unless this key's file is still pending."""
    own = select(pending_files.c.filename).filter_by(blob_id=blob_id, key_id=key.id)
    with service.db.read() as db:
        name: str | None = db.scalar(own.where(pending_files.c.expires > time.time()))
    if name is None:
        raise NotFound("This upload was registered, discarded or left for too long. Upload the file again.")
    return name


def on_disk(service: Service, key: Key, blob_id: str) -> AbstractContextManager[Path]:
    filename(service, key, blob_id)
    return spooled_blocks(blobs.stream(service.db, blob_id))


def discard(service: Service, key: Key, blob_id: str) -> None:
    with service.db.write() as db:
        if db.execute(pending_files.delete().filter_by(blob_id=blob_id, key_id=key.id)).rowcount:
            blobs.delete(db, blob_id)
