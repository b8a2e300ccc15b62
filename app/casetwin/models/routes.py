from typing import Annotated

from fastapi import APIRouter, Query

from casetwin.jobs.actions import stop
from casetwin.models import actions, deletion, ordering, policies
from casetwin.models.shapes import Loop, Model, NewVersion, Policy, Promotion, Thresholds, Version, WhatIf
from casetwin.problems import Conflict
from casetwin.web.access import AdminKey, AnyKey, Serving
from casetwin.web.shapes import Count, ModelName, Name, Page, Paged, VersionNumber

router = APIRouter(prefix="/v1/models", tags=["Models"])


@router.post("", status_code=202)
def train_model(service: Serving, key: AdminKey, new: NewVersion) -> Version:
    """Train a model's first or next version. The first ready one goes live; a later one, when promoted."""
    with service.change() as db:
        return ordering.order(db, service.settings, key, new)


@router.get("")
def list_models(service: Serving, key: AnyKey, paging: Paged) -> Page[Model]:
    """List the models that this key may use."""
    with service.db.read() as db:
        return actions.page(db, key, paging)


@router.get("/{model}")
def get_model(service: Serving, _: AnyKey, model: ModelName) -> Model:
    """A model's live version, policy and settings."""
    with service.db.read() as db:
        return actions.show(actions.find(db, model))


@router.patch("/{model}")
def change_model(service: Serving, key: AdminKey, model: ModelName, loop: Loop) -> Model:
    """Change the settings that are given, and keep the rest."""
    with service.change() as db:
        return actions.change_loop(db, key, model, loop)


@router.delete("/{model}", status_code=204)
def delete_model(service: Serving, key: AdminKey, model: Name, with_predictions: bool = False) -> None:
    """Delete a model and all its versions. Its case base stays."""
    deletion.delete_model(service, key, model, with_predictions=with_predictions)


@router.get("/{model}/versions")
def list_versions(service: Serving, _: AdminKey, model: ModelName, paging: Paged) -> Page[Version]:
    """List a model's versions, newest first."""
    with service.db.read() as db:
        return actions.page_of_versions(db, model, paging)


@router.get("/{model}/versions/{version}")
def get_version(service: Serving, _: AdminKey, model: ModelName, version: VersionNumber) -> Version:
    """Follow a training, or see what a version was made from."""
    with service.db.read() as db:
        return actions.show_version(actions.find_version(db, actions.find(db, model), version))


@router.post("/{model}/versions/{version}/cancel")
def cancel_training(service: Serving, _: AdminKey, model: Name, version: Count) -> Version:
    """Stop a training. The version is then `failed`, with the error "Cancelled."."""
    with service.db.write() as db:
        found = actions.find(db, model)
        if not stop(db, actions.find_version(db, found, version).job_id):
            raise Conflict(f"The training of version {version} has ended already.")
        return actions.show_version(actions.find_version(db, found, version))


@router.delete("/{model}/versions/{version}", status_code=204)
def delete_version(
    service: Serving, key: AdminKey, model: Name, version: Count, with_predictions: bool = False
) -> None:
    """Delete a version that is not live."""
    deletion.delete_version(service, key, model, version, with_predictions=with_predictions)


@router.post("/{model}/promote")
def promote(service: Serving, key: AdminKey, model: ModelName, promotion: Promotion) -> Model:
    """Make a ready version the live one. Every replica follows within two seconds."""
    with service.change() as db:
        return actions.promote(db, key, model, promotion.version)


@router.post("/{model}/rollback")
def roll_back(service: Serving, key: AdminKey, model: Name) -> Model:
    """Return to the version that was live before this one. The policy stays."""
    with service.change() as db:
        return actions.roll_back(db, key, model)


@router.get("/{model}/policy")
def get_policy(service: Serving, _: AdminKey, model: ModelName, version: Count | None = None) -> Thresholds:
    """The policy, and the thresholds that it gives the live or the named version."""
    return policies.thresholds(service, model, version)


@router.put("/{model}/policy")
def change_policy(service: Serving, key: AdminKey, model: ModelName, policy: Policy) -> Thresholds:
    """Change which answers are accepted, without training again."""
    return policies.change(service, key, model, policy)


@router.get("/{model}/what-if")
def what_if(
    service: Serving,
    _: AdminKey,
    model: ModelName,
    threshold: Annotated[float, Query(ge=0, le=1, openapi_examples={"usual": {"value": 0.8}})],
    label: Annotated[str | None, Query(description="Only answers with this label.")] = None,
    version: Count | None = None,
) -> WhatIf:
    """For any threshold, the share reviewed and the error among the accepted, on held-out answers."""
    return policies.what_if(service, model, threshold, label, version)
