"""Keys, and the log of what they changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from casetwin.client.connection import Connection, at
from casetwin.client.results import Event, Key, NewKey


@dataclass(frozen=True)
class Keys:
    _api: Connection

    def create(
        self,
        name: str,
        role: Literal["admin", "predict", "review"],
        *,
        models: Sequence[str] | None = None,
        case_values: bool = True,
    ) -> NewKey:
        """The result is the only place where the secret appears."""
        body = {"name": name, "role": role, "models": models, "case_values": case_values}
        return self._api.post(NewKey, at("keys"), body)

    def list(self) -> Iterator[Key]:
        return self._api.pages(Key, at("keys"))

    def revoke(self, id: str) -> None:
        self._api.call("DELETE", at("keys", id))

    def events(self) -> Iterator[Event]:
        """Promotions, policy changes, deletions and changes of keys, newest first."""
        return self._api.pages(Event, at("events"))
