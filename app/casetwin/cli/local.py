"""Commands that work on this machine's settings and database, and not through the API."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument, Option, Typer

from casetwin.cli import screen
from casetwin.cli.frame import AsJson, print_json
from casetwin.problems import Misconfigured

if TYPE_CHECKING:
    from casetwin.settings import Settings

app = Typer()

Port: TypeAlias = Annotated[int, Option(min=1, max=65535, help="The port to listen on.")]


def prepare() -> "Settings":
    """What comes before any import of the server."""
    from casetwin import processes

    settings = processes.prepare()
    from sqlalchemy import exc, make_url

    try:
        make_url(settings.url).get_dialect().import_dbapi()
    except (exc.ArgumentError, ImportError, ValueError):
        # The error itself may quote a password.
        raise Misconfigured(
            "CASETWIN_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME or sqlite:///FILE."
        ) from None
    return settings


def require_free(host: str, port: int) -> None:
    """Found out before anything is started or any address is printed."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Misconfigured(f"Cannot listen on {host}:{port}: {cause}. Choose another with --port.") from None


@app.command()
def demo(
    port: Port = 8000,
    data_dir: Annotated[Path | None, Option(file_okay=False, help="A folder for the demo alone.")] = None,
) -> None:
    """Serve two trained example models, apart from your own data."""
    from casetwin.cli.demo import run

    require_free("127.0.0.1", port)
    run(port, data_dir)


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, Option(min=1, help="How many processes answer requests.")] = 1,
    jobs: Annotated[bool, Option(help="Run jobs too. Without, start `casetwin worker`.")] = True,
) -> None:
    """Migrate the database, serve, and run jobs."""
    prepare()
    require_free(host, port)
    from casetwin import server

    server.serve(host, port, workers=workers, jobs=jobs)


@app.command()
def worker() -> None:
    """Run jobs apart from serving."""
    prepare()
    from casetwin.jobs.worker import work

    work()


@app.command()
def backup(file: Annotated[Path, Argument(dir_okay=False)], json: AsJson = False) -> None:
    """Copy the whole database into one file. The service may be running."""
    settings = prepare()
    from casetwin.storage import backup

    _tell(backup.backup(settings, file), f"to {file}", "Backed up", json)


@app.command()
def restore(file: Annotated[Path, Argument(exists=True, dir_okay=False)], json: AsJson = False) -> None:
    """Fill an empty database, SQLite or Postgres, from a backup."""
    settings = prepare()
    from casetwin.storage import backup

    _tell(backup.restore(settings, file), f"from {file}", "Restored", json)


def _tell(rows: dict[str, int], where: str, did: str, json: bool) -> None:
    if json:
        return print_json(rows)
    screen.table(["table", "rows"], [(name, f"{count:,}") for name, count in rows.items() if count])
    return screen.say(f"{did} {screen.counted(sum(rows.values()), 'row')} {where}.")
