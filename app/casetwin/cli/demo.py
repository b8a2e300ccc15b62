"""The demo: a service in a folder of its own, filled through the API as any user would fill it."""

import json
import os
import shlex
import signal
import sys
from contextlib import redirect_stdout, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from platformdirs import user_data_path

from casetwin import processes
from casetwin.cli import screen
from casetwin.client import CasetwinError, Client
from casetwin.problems import Misconfigured

HOST = "127.0.0.1"
MARK = "demo"
"""A file that says that its folder is the demo's. It holds a word once the examples are in."""
NOT_INHERITED = ("DATABASE_URL", "ADMIN_KEY", "DASK_SCHEDULER", "RETENTION_DAYS")
PATIENT = {
    "age": 48, "sex": 1, "bmi": 21.6, "bp": 87, "s1": 183, "s2": 103.2, "s3": 70,
    "s4": 3, "s5": 3.89, "s6": 69,
}  # fmt: skip


def run(port: int, folder: Path | None) -> None:
    folder = (folder or user_data_path("casetwin-demo")).absolute()
    _settle_in(folder)
    url, key = f"http://{HOST}:{port}", processes.prepare().find_admin_key()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = processes.start(_serve, port)
    try:
        with Client(url, key, retries=0) as starting, screen.progress("Starting"):
            _await(starting, server)
        if not (folder / MARK).read_text():
            from casetwin.cli import examples

            screen.warn("Training two example models. This happens on the first start only.", "dim")
            with Client(url, key) as client:
                examples.add(client)
            (folder / MARK).write_text("filled\n")
        _welcome(url, key, folder)
        server.join()
        if server.exitcode:
            raise Misconfigured("The demo's server stopped. Its messages above say why.")
    except KeyboardInterrupt:
        pass
    finally:
        server.terminate()
        server.join()


def _settle_in(folder: Path) -> None:
    """Whatever the environment says, the demo touches nothing but its own folder."""
    if (folder / "casetwin.db").exists() and not (folder / MARK).exists():
        raise Misconfigured(f"{folder} holds a database that is not the demo's. Name another --data-dir.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / MARK).touch()
    # Settings are read in any letter case.
    for variable in list(os.environ):
        if variable.upper() in [f"CASETWIN_{name}" for name in (*NOT_INHERITED, "DATA_DIR")]:
            del os.environ[variable]
    os.environ["CASETWIN_DATA_DIR"] = str(folder)
    os.environ.setdefault("CASETWIN_LOG_LEVEL", "warning")


def _serve(port: int) -> None:
    # The addresses are printed once there is something to see there.
    with suppress(KeyboardInterrupt), Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        from casetwin import server

        server.serve(HOST, port)


def _await(client: Client, server: BaseProcess) -> None:
    while server.is_alive():
        with suppress(CasetwinError):
            return client.check()
        server.join(0.1)
    raise Misconfigured("The demo's server could not start. Its messages above say why.")


def _welcome(url: str, key: str, folder: Path) -> None:
    query = json.dumps({"features": PATIENT}, separators=(",", ":"))
    curl = ["curl", "-s", f"{url}/v1/models/diabetes/predict", "-H", f"Authorization: Bearer {key}"]
    screen.say("The demo is ready. Ctrl-C stops it.", "bold green")
    screen.say()
    for name, value in {"Console": f"{url}/", "Docs": f"{url}/docs", "Key": key, "Data": folder}.items():
        screen.verbatim(f"{name + ':':9}{value}")
    screen.say()
    screen.say("Ask for a prediction:", "dim")
    screen.verbatim(shlex.join([*curl, "-H", "Content-Type: application/json", "-d", query]))
    screen.say()
    screen.say("Or use the command line:", "dim")
    screen.verbatim(f"export CASETWIN_URL={url} CASETWIN_KEY={key}")
    screen.verbatim(f"{shlex.quote(sys.argv[0])} report diabetes")
