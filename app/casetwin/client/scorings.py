"""Scoring a file as a job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from casetwin.client.connection import Connection, at
from casetwin.client.jobs import Progress, follow
from casetwin.client.options import ReadOptions
from casetwin.client.results import Scoring
from casetwin.client.values import File, Table, as_file


@dataclass(frozen=True)
class Scorings:
    _api: Connection

    def start(
        self,
        model: str,
        table: Table,
        *,
        version: int | None = None,
        queue_reviews: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Scoring:
        with as_file(table) as file:
            form = {"version": version, "queue_reviews": queue_reviews, **options}
            return self._api.upload(Scoring, at("models", model, "scorings"), file, form)

    def get(self, id: int) -> Scoring:
        return self._api.get(Scoring, at("scorings", id))

    def wait(self, id: int, *, progress: Progress | None = None, timeout: float | None = None) -> Scoring:
        return follow(lambda: self.get(id), f"Scoring {id}", progress, timeout)

    def download(self, id: int, to: File) -> None:
        self._api.download(at("scorings", id, "file"), Path(to))

    def delete(self, id: int) -> None:
        """Stop it if it runs, and delete its file from the service."""
        self._api.call("DELETE", at("scorings", id))
