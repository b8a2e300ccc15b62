"""The warm child process in which jobs run, so that one can be killed."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

from casetwin import processes
from casetwin.jobs.attempt import Attempt, Superseded
from casetwin.jobs.kinds import JOBS
from casetwin.problems import Unavailable
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.web.errors import as_problem

log = logging.getLogger(__name__)


def serve_jobs(pipe: "Connection[Any, Any]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    service = Service(processes.prepare())
    if hasattr(os, "nice"):
        os.nice(10)  # Predictions on the same machine come first.
    with suppress(EOFError):
        resolve_name("casetwin.models.training:warm_up")()
        pipe.send("ready")
        while True:
            with suppress(Superseded):
                run(Attempt(service, *pipe.recv()))
            pipe.send("ready")


def run(attempt: Attempt) -> None:
    try:
        with _cluster(attempt.service.settings):
            resolve_name(JOBS[attempt.kind])(attempt)
    except Superseded:
        raise
    except Exception as error:
        problem = as_problem(error)
        if problem is None:
            log.exception("Job failed", extra={"fields": {"job": attempt.id}})
            attempt.fail(f"An internal error occurred. The worker's log has it under job {attempt.id}.")
        elif isinstance(problem, Unavailable):
            attempt.retry(str(problem))
        else:
            attempt.fail(str(problem))


@contextmanager
def _cluster(settings: Settings) -> Iterator[None]:
    """Where joblib sends folds and partitions: to this machine's cores, or to Dask."""
    from joblib import parallel_config

    if settings.dask_scheduler is None:
        with parallel_config("threading", n_jobs=-1):
            yield
        return
    from distributed import Client

    try:
        client = Client(settings.dask_scheduler, timeout=10)
    except OSError as error:
        raise Unavailable("The Dask scheduler in CASETWIN_DASK_SCHEDULER does not answer.") from error
    with client, parallel_config("dask", n_jobs=-1):
        workers = set(client.nthreads())
        try:
            yield
        except Exception as error:
            # Dask runs a lost task again, but cannot if its arguments were held only by the lost worker.
            if as_problem(error) or isinstance(error, Superseded) or workers <= set(client.nthreads()):
                raise
            raise Unavailable("A Dask worker was lost with data that the job needed.") from error
