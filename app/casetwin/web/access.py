"""Route parameters that give the service, and the caller's key once its role is checked."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeAlias

from fastapi import Depends, Request

from casetwin.keys.key import Key, Role
from casetwin.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def caller(request: Request, *roles: Role) -> Key:
    """The key, if it has one of the roles and may use the model that a `{model}` in the path names."""
    key: Key = request.scope["key"]
    key.require(*roles)
    if model := request.path_params.get("model"):
        key.require_model(model)
    return key


def _holding(*roles: Role) -> Callable[[Request], Awaitable[Key]]:
    async def key(request: Request) -> Key:
        return caller(request, *roles)

    return key


Serving: TypeAlias = Annotated[Service, Depends(_service)]
AdminKey: TypeAlias = Annotated[Key, Depends(_holding())]
PredictKey: TypeAlias = Annotated[Key, Depends(_holding("predict"))]
ReviewKey: TypeAlias = Annotated[Key, Depends(_holding("review"))]
AnyKey: TypeAlias = Annotated[Key, Depends(_holding("predict", "review"))]
