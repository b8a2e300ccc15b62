"""Background jobs, and waiting for them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from casetwin.client.connection import Connection, at
from casetwin.client.errors import JobFailed, StillRunning
from casetwin.client.results import Job, Scoring, Version

Progress: TypeAlias = Callable[[float], object]
"""Called now and then with the share that is done, from 0 to 1."""
Followed = TypeVar("Followed", Job, Scoring, Version)

LONGEST_POLL_SECONDS = 0.5


def follow(
    look: Callable[[], Followed], what: str, progress: Progress | None = None, timeout: float | None = None
) -> Followed:
    """Look until the job has succeeded."""
    started, pause = time.monotonic(), 0.02
    while (state := look()).status not in ("done", "ready"):
        if state.status in ("failed", "cancelled"):
            raise JobFailed(f"{what} failed: {state.error}")
        if timeout is not None and time.monotonic() - started >= timeout:
            hint = " Is a worker running?" if state.status == "queued" else ""
            raise StillRunning(f"{what} is still {state.status} after {timeout:g} seconds.{hint}")
        if progress:
            progress(state.progress)
        time.sleep(pause := min(1.5 * pause, LONGEST_POLL_SECONDS))
    if progress:
        progress(1.0)
    return state


@dataclass(frozen=True)
class Jobs:
    _api: Connection

    def list(self) -> Iterator[Job]:
        """Newest first."""
        return self._api.pages(Job, at("jobs"))

    def get(self, id: int) -> Job:
        return self._api.get(Job, at("jobs", id))

    def wait(self, id: int, *, progress: Progress | None = None, timeout: float | None = None) -> Job:
        return follow(lambda: self.get(id), f"Job {id}", progress, timeout)

    def cancel(self, id: int) -> Job:
        return self._api.post(Job, at("jobs", id, "cancel"))
