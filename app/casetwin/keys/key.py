"""Who is calling, and what they may do."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from casetwin.problems import Forbidden

Role: TypeAlias = Literal["admin", "predict", "review"]


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    name: str
    role: Role
    models: tuple[str, ...] | None = None
    case_values: bool = True

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def require(self, *roles: Role) -> None:
        """An admin has every role."""
        if not self.is_admin and self.role not in roles:
            needed = " or ".join([*roles, "admin"])
            raise Forbidden(f"This key has the role {self.role}. Use a key with the role {needed}.")

    def may_use(self, model: str) -> bool:
        return self.models is None or model in self.models

    def require_model(self, model: str) -> None:
        if not self.may_use(model):
            raise Forbidden("This key is limited to other models. Use a key that lists this one.")


ADMIN = Key("admin", "admin", "admin")
"""The key in the settings."""

WORKER = Key("worker", "worker", "admin")
"""Who is named for a change that a job makes by itself."""
