"""The one path of every prediction: find the version, check the queries, answer, commit."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from anyio import to_thread
from sqlalchemy.exc import IntegrityError

from casetwin.files.queries import BadRow
from casetwin.keys.key import Key
from casetwin.limits import MB, WAITING_ROWS
from casetwin.predictions.lane import FEWEST_ROWS, Lane
from casetwin.predictions.presenter import Answer
from casetwin.predictions.retries import given_before, retry_keys
from casetwin.predictions.serving import Head, Served, find_head
from casetwin.predictions.shapes import Item, Options
from casetwin.problems import Unavailable
from casetwin.service import Service

INLINE_CELLS = 10_000
"""So few values are checked in about a millisecond, which is not worth waking a thread for."""


class Predictor:
    """Loads versions on demand, and drops the least recently used when they pass the memory budget."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.lanes: OrderedDict[str, Lane] = OrderedDict()
        self.loading: dict[str, asyncio.Task[Lane]] = {}
        self.waiting_rows = 0

    async def predict(
        self,
        key: Key,
        model: str,
        items: Sequence[Item],
        options: Options,
        idempotency: bytes | None = None,
        brief: bool = False,
    ) -> list[Answer]:
        """Committed answers, in order. An invalid item raises `BadRow` before anything is stored.

        `brief` answers may leave out the explanation, which is recorded all the same.
        """
        if self.waiting_rows + len(items) > WAITING_ROWS:
            raise Unavailable("Too many queries are waiting to be answered. Retry shortly.")
        self.waiting_rows += len(items)
        try:
            if idempotency is None:
                return await self._predict(key, model, items, options, None, brief)
            keys = retry_keys(idempotency, len(items))
            # The same request, sent twice at once: each clash means that the other has stored a part.
            for _ in range(len(items) // FEWEST_ROWS + 2):
                with suppress(IntegrityError):
                    return await self._resume(key, model, items, options, keys, brief)
            raise Unavailable("A request with this `Idempotency-Key` is being answered. Retry shortly.")
        finally:
            self.waiting_rows -= len(items)

    async def head(self, model: str, version: int | None) -> Head:
        return await self.service.recent(find_head, model, version)

    async def _resume(
        self, key: Key, model: str, items: Sequence[Item], options: Options, keys: list[str], brief: bool
    ) -> list[Answer]:
        """A large batch is committed in parts, so a retry may find the first of them stored."""
        given = await to_thread.run_sync(given_before, self.service, key, model, items, options, keys)
        if len(given) == len(items):
            return given
        try:
            return given + await self._predict(
                key, model, items[len(given) :], options, keys[len(given) :], brief
            )
        except BadRow as error:
            raise BadRow(str(error), len(given) + error.index) from None

    async def _predict(
        self,
        key: Key,
        model: str,
        items: Sequence[Item],
        options: Options,
        keys: list[str] | None,
        brief: bool,
    ) -> list[Answer]:
        head = await self.head(model, options.get("version"))
        lane = await self._lane(head)
        served = lane.served
        lane.users += 1
        try:
            check = partial(
                served.check,
                key,
                items,
                shadow=options.get("mode") == "shadow",
                cases=options.get("cases", 3),
            )
            few = len(items) * len(served.facts.features) <= INLINE_CELLS
            work = check() if few else await to_thread.run_sync(check)
            work.idempotency, work.brief = keys, brief
            if served.black_box.slow:
                work.answers = await lane.asker.ask(work.table)
            answers: list[Answer] = []
            while left := len(items) - len(answers):
                size = math.ceil(left / math.ceil(left / lane.rows_a_turn))
                answers += await lane.submit(head, work.part(len(answers), len(answers) + size))
            return answers
        finally:
            lane.users -= 1

    async def _lane(self, head: Head) -> Lane:
        state_id = head.version.state_id
        while state_id not in self.lanes:
            if state_id not in self.loading:
                self.loading[state_id] = asyncio.create_task(self._load(head))
            await asyncio.shield(self.loading[state_id])
        self.lanes.move_to_end(state_id)
        return self.lanes[state_id]

    async def _load(self, head: Head) -> Lane:
        state_id = head.version.state_id
        try:
            lane = Lane(await to_thread.run_sync(Served, self.service, head))
        finally:
            del self.loading[state_id]
        self._make_room(lane.served)
        self.lanes[state_id] = lane
        return lane

    def _make_room(self, new: Served) -> None:
        excess = (
            new.size
            + sum(lane.served.size for lane in self.lanes.values())
            - self.service.settings.model_memory_mb * MB
        )
        for state_id, lane in list(self.lanes.items()):
            rebuilt = lane.served.head.version.id == new.head.version.id
            if (excess > 0 or rebuilt) and not lane.users:
                excess -= lane.served.size
                del self.lanes[state_id]
                lane.close()

    def close(self) -> None:
        for lane in self.lanes.values():
            lane.close()
            lane.thread.join()
