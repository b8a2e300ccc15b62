from fastapi import Response

from casetwin.console.forms import Form
from casetwin.console.visits import Admin, Visit, page_router
from casetwin.keys import actions
from casetwin.keys.shapes import CreatedKey, NewKey

router = page_router("/keys")


@router.get("")
def keys_page(visit: Admin) -> Response:
    return _keys(visit)


@router.post("")
def make_key(visit: Admin) -> Response:
    with visit.attempt():
        names = (visit.form.text("models") or "").replace(",", " ").split()
        limits = {"models": names or None, "case_values": not visit.form.text("ids_only")}
        new = NewKey.model_validate(visit.form.texts("name", "role") | limits)
        with visit.service.db.write() as db:
            made = actions.create(db, visit.key, new)
        # No redirect: the secret is stored nowhere, so this answer alone can show it.
        visit.form = Form({})
        return _keys(visit, made)
    return _keys(visit)


@router.post("/{id}/revoke")
def withdraw_key(visit: Admin, id: str) -> Response:
    with visit.service.change() as db:
        actions.revoke(db, visit.key, id)
    return visit.go("/keys", "The key is revoked, and its sessions have ended.")


def _keys(visit: Visit, made: CreatedKey | None = None) -> Response:
    with visit.service.db.read() as db:
        return visit.page("keys", page=actions.page(db, visit.paging()), made=made)
