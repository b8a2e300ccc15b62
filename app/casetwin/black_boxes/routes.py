from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from casetwin import limits
from casetwin.black_boxes import uploads
from casetwin.black_boxes.shapes import UploadDocument
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import Body, Name, Page, Paged

router = APIRouter(prefix="/v1/black-boxes", tags=["Black boxes"])


class NewUpload(Body):
    name: Name
    file: UploadFile
    """An ONNX or skops file. A pickle is refused."""


@router.post("", status_code=201, max_body_size=limits.UPLOAD_BYTES)
def upload_black_box(
    service: Serving, key: AdminKey, new: Annotated[NewUpload, Form(media_type="multipart/form-data")]
) -> UploadDocument:
    """Check and keep a model file, for models whose `black_box` is `{"kind": "uploaded", "file": NAME}`."""
    return uploads.create(service.db, key, new.name, new.file.file)


@router.get("")
def list_black_boxes(service: Serving, _: AdminKey, paging: Paged) -> Page[UploadDocument]:
    """List the uploaded model files."""
    with service.db.read() as db:
        return uploads.page(db, paging)


@router.get("/{name}")
def get_black_box(service: Serving, _: AdminKey, name: Name) -> UploadDocument:
    """What an uploaded file takes and answers."""
    with service.db.read() as db:
        return uploads.get(db, name)


@router.delete("/{name}", status_code=204)
def delete_black_box(service: Serving, key: AdminKey, name: Name) -> None:
    """Delete an uploaded file that no version uses."""
    with service.db.write() as db:
        uploads.delete(db, key, name)
