"""Case bases and their cases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from casetwin.client.connection import Connection, at, escaped
from casetwin.client.jobs import Jobs, Progress
from casetwin.client.options import ReadOptions, RegisterOptions
from casetwin.client.reports import Health
from casetwin.client.results import Case, CaseBase, Change, Job, Preview
from casetwin.client.values import File, Table, as_file, categories, plain, row

NAMING_A_TYPE = ("categorical", "numeric", "datetime")


def listed(names: Any) -> list[str]:
    """An option that takes several columns may be given one."""
    found = [] if names is None else plain(names)
    return list(map(str, found if isinstance(found, list) else [found]))


def _form(table: Table, target: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    settled = {name for option in NAMING_A_TYPE for name in listed(options.get(option))}
    declared = [name for name in categories(table) if name not in settled]
    return {**options, "target": target, "categorical": listed(options.get("categorical")) + declared}


def _case(name: str, id: str | int) -> str:
    return f"{at('case-bases', name, 'cases')}/{escaped(id)}"


@dataclass(frozen=True)
class CaseBases:
    _api: Connection

    def register(self, name: str, table: Table, target: str, **options: Unpack[RegisterOptions]) -> CaseBase:
        """Store a table of past cases. `notes` says what was inferred or left out."""
        with as_file(table) as file:
            form = _form(table, target, options) | {"name": name}
            return self._api.upload(CaseBase, at("case-bases"), file, form)

    def preview(self, table: Table, target: str | None = None, **options: Unpack[RegisterOptions]) -> Preview:
        """How the table would be read. Nothing is stored."""
        with as_file(table) as file:
            return self._api.upload(Preview, at("case-bases", "preview"), file, _form(table, target, options))

    def list(self) -> Iterator[CaseBase]:
        return self._api.pages(CaseBase, at("case-bases"))

    def get(self, name: str) -> CaseBase:
        return self._api.get(CaseBase, at("case-bases", name))

    def delete(self, name: str) -> None:
        self._api.call("DELETE", at("case-bases", name))

    def export(self, name: str, to: File, *, revision: int | None = None) -> None:
        """Write the cases to a CSV file."""
        self._api.download(at("case-bases", name, "export"), Path(to), revision=revision)

    def add(self, name: str, table: Table, **options: Unpack[ReadOptions]) -> Change:
        """Add cases as one new revision: all of them, or none if one is invalid."""
        with as_file(table) as file:
            return self._api.upload(Change, at("case-bases", name, "files"), file, options)

    def cases(self, name: str, *, revision: int | None = None) -> Iterator[Case]:
        return self._api.pages(Case, at("case-bases", name, "cases"), revision=revision)

    def case(self, name: str, id: str | int, *, revision: int | None = None) -> Case:
        return self._api.get(Case, _case(name, id), revision=revision)

    def correct(self, name: str, id: str | int, cells: Mapping[str, Any]) -> Change:
        """Change some of a case's values, as a new revision."""
        return self._api.read(Change, self._api.call("PATCH", _case(name, id), {"cells": row(cells)}))

    def remove(self, name: str, id: str | int) -> Change:
        """Leave a case out of the next revision. To remove every trace of it, erase it."""
        return self._api.read(Change, self._api.call("DELETE", _case(name, id)))

    def health(self, name: str, *, progress: Progress | None = None) -> Health:
        """Examine the latest revision for thin regions, contradictions, leaks and mislabelled cases."""
        path = at("case-bases", name, "health")
        Jobs(self._api).wait(self._api.post(Job, path).id, progress=progress)
        return self._api.get(Health, path)
