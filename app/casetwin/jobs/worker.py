"""The worker: it claims jobs, keeps their leases while a child runs them, and does the chores."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name

from sqlalchemy.exc import SQLAlchemyError

from casetwin import processes
from casetwin.jobs.attempt import Attempt, Superseded, claim
from casetwin.jobs.kinds import CHORES
from casetwin.jobs.runner import serve_jobs
from casetwin.service import Service
from casetwin.storage import schema  # noqa: F401 (the sweep of blobs must know every table)
from casetwin.storage.migrate import migrate

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
HEARTBEAT_SECONDS = 0.5
RECOVERY_SECONDS = 2


class Slot:
    """Runs one job at a time in a child process, which it replaces when it dies or must be killed."""

    def __init__(self, service: Service, stopping: threading.Event) -> None:
        self.service, self.stopping = service, stopping
        self.start()

    def start(self) -> None:
        self.pipe, theirs = processes.SPAWN.Pipe()
        self.child, self.ready = processes.start(serve_jobs, theirs), False
        theirs.close()

    def kill(self) -> None:
        self.child.kill()
        self.child.join()
        self.pipe.close()

    def step(self) -> None:
        try:
            if self.pipe.poll():
                self.ready = bool(self.pipe.recv())
            while self.ready and not self.stopping.is_set() and (attempt := claim(self.service)):
                self.supervise(attempt)
        except (EOFError, OSError, Superseded):
            self.kill()
            if not self.stopping.is_set():
                self.start()

    def supervise(self, attempt: Attempt) -> None:
        fields = {"job": attempt.id, "kind": attempt.kind, "attempt": attempt.number}
        log.info("Job started", extra={"fields": fields})
        try:
            self.pipe.send((attempt.id, attempt.number, attempt.kind, attempt.payload))
            while not self.pipe.poll(HEARTBEAT_SECONDS) and not self.stopping.is_set():
                self.beat(attempt)
            if not self.stopping.is_set():
                self.pipe.recv()
        except (EOFError, OSError):
            if not self.stopping.is_set():
                attempt.retry("The job's process died. The worker may have too little memory.")
                raise
        if self.stopping.is_set():
            self.child.kill()
            # A planned stop hands the job back at once, and does not count against it.
            attempt.update(status="queued", progress=0, attempt=attempt.number - 1)
        log.info("Job ended", extra={"fields": fields})

    def beat(self, attempt: Attempt) -> None:
        try:
            # The job goes on through a short outage; the attempt's number guards its save.
            with suppress(SQLAlchemyError):
                attempt.update()
        except Superseded:
            # A child that has just finished is about to say so, and is worth keeping warm.
            if not self.pipe.poll(HEARTBEAT_SECONDS):
                raise


def work() -> None:
    """Run until SIGTERM or SIGINT."""
    service, stopping = Service(processes.prepare()), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    migrate(service.db)

    def repeat(step: Callable[[], None], seconds: float) -> None:
        while not stopping.is_set():
            try:
                step()
                stopping.wait(seconds)
            except Exception:
                log.exception("Background work failed, and will be tried again")
                stopping.wait(max(seconds, RECOVERY_SECONDS))

    def begin(step: Callable[[], None], seconds: float) -> threading.Thread:
        thread = threading.Thread(target=repeat, args=(step, seconds), daemon=True)
        thread.start()
        return thread

    slots = [Slot(service, stopping) for _ in range(service.settings.job_slots)]
    threads = [begin(slot.step, POLL_SECONDS) for slot in slots]
    for chore, seconds in CHORES.items():
        begin(partial(resolve_name(chore), service), seconds)
    while not stopping.is_set():
        time.sleep(POLL_SECONDS)
    for thread, slot in zip(threads, slots, strict=True):
        thread.join()
        slot.kill()
