"""Asking a black box that answers in another process, before its queries join a lane."""

import asyncio

from anyio import CapacityLimiter, to_thread

from casetwin.black_boxes.interface import BlackBox
from casetwin.problems import BlackBoxFailed, Invalid
from casetwin_models.cases import Answers
from casetwin_models.table import Table

SHARED_ROWS = 32
"""A request with fewer rows may share a call."""
THREADS = 16


class Asker:
    """Small requests that wait for a call to come free make up the next one together."""

    def __init__(self, black_box: BlackBox, *, serial: bool) -> None:
        self.black_box = black_box
        # Threads of its own, so that a black box that hangs stalls nothing else.
        self.threads = CapacityLimiter(THREADS)
        self.calls = asyncio.Semaphore(1 if serial else THREADS)
        self.gathering: tuple[list[Table], asyncio.Task[Answers]] | None = None

    async def ask(self, table: Table) -> Answers:
        if len(table) >= SHARED_ROWS:
            return await self._call(table)
        if self.gathering is None:
            tables: list[Table] = []
            self.gathering = tables, asyncio.create_task(self._call_when_free(tables))
        tables, call = self.gathering
        start = sum(map(len, tables))
        tables.append(table)
        try:
            return (await asyncio.shield(call)).take(slice(start, start + len(table)))
        except (BlackBoxFailed, Invalid):
            if len(tables) == 1:
                raise
        # One bad request fails alone, and its error, which may quote it, reaches no other caller.
        return await self._call(table)

    async def _call_when_free(self, tables: list[Table]) -> Answers:
        async with self.calls:
            self.gathering = None
            return await self._call(Table.join(tables))

    async def _call(self, table: Table) -> Answers:
        return await to_thread.run_sync(self.black_box.answer, table, (), limiter=self.threads)
