"""What routes, pages and jobs all work with: the settings, the database and recent look-ups."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from anyio import to_thread
from sqlalchemy import Connection

from casetwin.settings import Settings
from casetwin.storage.database import Database

T = TypeVar("T")

FRESH_SECONDS = 1.0
"""How long a look-up is reused, and so how long a change takes to reach another process."""


class Service:
    def __init__(self, settings: Settings) -> None:
        if not settings.database_url:
            settings.make_data_dir()
        self.settings = settings
        self.db = Database(settings.url)
        self._recent: dict[Hashable, tuple[float, Any]] = {}

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A write that alters keys, models or what they show. This process sees it at once."""
        with self.db.write() as db:
            yield db
        self._recent = {}

    async def recent(self, look_up: Callable[..., T], *arguments: Hashable) -> T:
        """`look_up(db, *arguments)`, at most a second old. A look-up that raises is not kept."""
        recent, now = self._recent, time.monotonic()
        kept = recent.get((look_up, arguments))
        if kept is None or kept[0] < now:
            kept = now + FRESH_SECONDS, await to_thread.run_sync(self._read, look_up, arguments)
            recent[look_up, arguments] = kept
        value: T = kept[1]
        return value

    def _read(self, look_up: Callable[..., T], arguments: tuple[Hashable, ...]) -> T:
        with self.db.read() as db:
            return look_up(db, *arguments)
