from fastapi import APIRouter

from casetwin.keys import actions
from casetwin.keys.shapes import CreatedKey, KeyDocument, NewKey
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import Page, Paged

router = APIRouter(prefix="/v1/keys", tags=["Keys"])


@router.post("", status_code=201)
def create_key(service: Serving, key: AdminKey, new: NewKey) -> CreatedKey:
    """Make a key. The answer is the only place where its secret appears."""
    with service.db.write() as db:
        return actions.create(db, key, new)


@router.get("")
def list_keys(service: Serving, _: AdminKey, paging: Paged) -> Page[KeyDocument]:
    """List keys, revoked ones too, without their secrets."""
    with service.db.read() as db:
        return actions.page(db, paging)


@router.delete("/{id}", status_code=204)
def revoke_key(service: Serving, key: AdminKey, id: str) -> None:
    """Revoke a key. Every replica refuses it within two seconds."""
    with service.change() as db:
        actions.revoke(db, key, id)
