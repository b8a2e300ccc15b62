"""Starting the service: migrate, start a worker, serve."""

import signal
import sys
from contextlib import nullcontext

import uvicorn
from starlette.types import ASGIApp

from casetwin import processes
from casetwin.jobs.worker import work
from casetwin.service import Service
from casetwin.storage.migrate import migrate

DRAIN_SECONDS = 30


def application() -> ASGIApp:
    settings = processes.prepare()
    from casetwin.app import create_app

    return create_app(settings)


def serve(host: str, port: int, *, workers: int = 1, jobs: bool = True) -> None:
    settings = processes.prepare()
    key = settings.find_admin_key()
    database = Service(settings).db
    migrate(database)
    database.engine.dispose()
    print(f"Console: http://{host}:{port}/\nDocs:    http://{host}:{port}/docs", flush=True)
    if settings.admin_key is None:
        print(f"Key:     {key if sys.stdout.isatty() else f'in {settings.admin_key_file}'}", flush=True)
    # Uvicorn raises the signal again once it has drained, which must not skip stopping the worker.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with processes.kept_running(work) if jobs else nullcontext():
        uvicorn.run(
            "casetwin.server:application",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
