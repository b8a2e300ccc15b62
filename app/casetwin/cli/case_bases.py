"""casetwin case-bases"""

from pathlib import Path
from typing import Annotated, TypeAlias

from typer import Argument, Option, Typer

from casetwin.cli import reports, screen, views
from casetwin.cli.failures import Misuse
from casetwin.cli.frame import Api, Limit, Yes, command, confirm
from casetwin.cli.options import Reading, Roles, TableFile, pairs

app = Typer(help="Tables of past cases.", no_args_is_help=True)

Name: TypeAlias = Annotated[str, Argument(help="The case base's name.")]
CaseId: TypeAlias = Annotated[str, Argument(help="The case's id.")]
Revision: TypeAlias = Annotated[int | None, Option(metavar="N", help="The latest when absent.")]
TARGET = Option("--target", "-t", metavar="COLUMN", help="The column that holds each case's solution.")


@command(app)
def register(
    api: Api, name: Name, file: TableFile, target: Annotated[str, TARGET], reading: Reading, roles: Roles
) -> None:
    """Store a file as a case base, and say how it was read."""
    with screen.progress(f"Reading {file.name}"):
        made = api.client.case_bases.register(name, file, target, **reading.fields(), **roles.fields())
    api.show(made, views.case_base)


@command(app)
def preview(
    api: Api, file: TableFile, reading: Reading, roles: Roles, target: Annotated[str | None, TARGET] = None
) -> None:
    """See how a file would be read. Nothing is stored."""
    api.show(api.client.case_bases.preview(file, target, **reading.fields(), **roles.fields()), views.columns)


@command(app, "list")
def list_case_bases(api: Api) -> None:
    """List the case bases."""
    columns = "name", "task", "target", "cases", "revision", "created"
    api.listing(api.client.case_bases.list(), *columns, empty="There are no case bases yet.")


@command(app)
def show(api: Api, name: Name) -> None:
    """A case base's columns."""
    api.show(api.client.case_bases.get(name), views.case_base)


@command(app)
def cases(api: Api, name: Name, limit: Limit = 20, revision: Revision = None) -> None:
    """List cases in their order."""
    found = api.first(api.client.case_bases.cases(name, revision=revision), limit)
    rows = [(case.id, {name: screen.exact(cell) for name, cell in case.cells.items()}) for case in found]
    api.show(found, lambda _: screen.table(["id", "values"], rows, "It has no cases."))


@command(app)
def add(api: Api, name: Name, file: TableFile, reading: Reading) -> None:
    """Add the cases of a file, as a new revision."""
    api.show(api.client.case_bases.add(name, file, **reading.fields()), views.change)


@command(app)
def correct(
    api: Api, name: Name, id: CaseId, cells: Annotated[list[str], Argument(metavar="COLUMN=VALUE...")]
) -> None:
    """Change some of a case's values, as a new revision."""
    api.show(api.client.case_bases.correct(name, id, pairs(cells)), views.change)


@command(app)
def remove(api: Api, name: Name, id: CaseId) -> None:
    """Leave a case out of the next revision. Earlier ones keep it."""
    api.show(api.client.case_bases.remove(name, id), views.change)


@command(app)
def export(
    api: Api, name: Name, file: Annotated[Path, Argument(help="A new file.")], revision: Revision = None
) -> None:
    """Write the cases to a CSV file."""
    if file.exists():
        raise Misuse(f"{file} exists. Name a new file.")
    api.client.case_bases.export(name, file, revision=revision)
    api.show({"file": str(file)}, f"Wrote {file}.")


@command(app)
def health(api: Api, name: Name) -> None:
    """Look for leaks, mislabelled cases, contradictions and thin regions."""
    with screen.progress(f"Examining {name}") as progress:
        found = api.client.case_bases.health(name, progress=progress)
    api.show(found, reports.health)


@command(app)
def delete(api: Api, name: Name, yes: Yes = False) -> None:
    """Delete a case base that no model uses."""
    confirm(f"Delete {name} with all its cases?", yes)
    api.client.case_bases.delete(name)
    api.done(f"Deleted {name}.")
