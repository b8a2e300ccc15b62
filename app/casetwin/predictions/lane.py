"""Gathering one version's concurrent requests into batches, without a timer."""

import asyncio
import os
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread

from sqlalchemy.exc import OperationalError

from casetwin.predictions.asking import Asker
from casetwin.predictions.presenter import Answer
from casetwin.predictions.recording import Work
from casetwin.predictions.serving import Head, Served

TURN_SECONDS = 0.02
"""How long one batch should take, and so how long a single prediction waits behind a large request."""
FEWEST_ROWS, MOST_ROWS = 32, 1024


@dataclass(slots=True)
class Waiting:
    head: Head
    work: Work
    future: asyncio.Future[list[Answer]]


class Lane:
    """Whatever arrives while a batch is being answered makes up the next one."""

    def __init__(self, served: Served) -> None:
        self.served, self.loop = served, asyncio.get_running_loop()
        self.waiting: deque[Waiting] = deque()
        self.busy = False
        self.rows_a_turn = 4 * FEWEST_ROWS
        self.users = 0
        self.asker = Asker(served.black_box, serial=served.spec.kind == "uploaded")
        # A bare thread and queue: an executor's futures would add a tenth to a lone prediction.
        self.batches: SimpleQueue[list[Waiting] | None] = SimpleQueue()
        self.thread = Thread(target=self._work, daemon=True)
        self.thread.start()

    def submit(self, head: Head, work: Work) -> asyncio.Future[list[Answer]]:
        """`work` has at most `rows_a_turn` rows."""
        future = self.loop.create_future()
        self.waiting.append(Waiting(head, work, future))
        if not self.busy:
            self.busy = True
            self._hand_over()
        return future

    def close(self) -> None:
        self.batches.put(None)

    def _hand_over(self) -> None:
        if self.waiting:
            self.batches.put(self._next_batch())
        else:
            self.busy = False

    def _work(self) -> None:
        if sys.platform == "linux":
            # When woken, it then waits for the event loop to yield the core, and the interpreter with it.
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        while batch := self.batches.get():
            self.loop.call_soon_threadsafe(self._deliver, batch, self._answer(batch))
        self.served.black_box.close()

    def _deliver(self, batch: list[Waiting], results: list[list[Answer] | Exception]) -> None:
        for waiting, result in zip(batch, results, strict=True):
            if waiting.future.cancelled():
                continue
            if isinstance(result, Exception):
                waiting.future.set_exception(result)
            else:
                waiting.future.set_result(result)
        self._hand_over()

    def _next_batch(self) -> list[Waiting]:
        batch = [self.waiting.popleft()]
        rows, kind = len(batch[0].work), batch[0].work.kind
        while self.waiting and self.waiting[0].work.kind == kind:
            rows += len(self.waiting[0].work)
            # A large part gains nothing from company, and would hold up the single predictions before it.
            if rows > self.rows_a_turn or len(self.waiting[0].work) >= FEWEST_ROWS:
                break
            batch.append(self.waiting.popleft())
        return batch

    def _answer(self, batch: list[Waiting]) -> list[list[Answer] | Exception]:
        started = time.thread_time()
        try:
            if batch[-1].head is not self.served.head:
                self.served.follow(batch[-1].head)
            results = self.served.answer([waiting.work for waiting in batch])
        except Exception as error:
            # A commit that was cut off may have landed, so it is not tried again.
            if len(batch) == 1 or isinstance(error, OperationalError):
                return [error] * len(batch)
            # One bad request fails alone.
            return [result for waiting in batch for result in self._answer([waiting])]
        if (rows := sum(map(len, results))) >= FEWEST_ROWS:
            fitting = int(rows * TURN_SECONDS / max(time.thread_time() - started, 1e-6))
            self.rows_a_turn = min(max(fitting, FEWEST_ROWS), MOST_ROWS)
        return [*results]
