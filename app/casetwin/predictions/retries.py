"""Answering a retry from the records of the first try."""

import re
from collections.abc import Sequence

import orjson
from sqlalchemy import select

from casetwin.files.queries import Labels
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.predictions.figures import Figures
from casetwin.predictions.presenter import Answer
from casetwin.predictions.records import as_given
from casetwin.predictions.shapes import Item, Options
from casetwin.predictions.tables import predictions
from casetwin.problems import Conflict, Invalid
from casetwin.service import Service


def retry_keys(idempotency: bytes, count: int) -> list[str]:
    if not re.fullmatch(rb"[ -~]{1,200}", idempotency):
        raise Invalid("`Idempotency-Key` must be 1 to 200 printable ASCII characters. A UUID will do.")
    return [_retry_key(idempotency.decode(), index) for index in range(count)]


def _retry_key(idempotency: str, index: int) -> str:
    return f"{idempotency}#{index:05}"


def given_before(
    service: Service, key: Key, model: str, items: Sequence[Item], options: Options, keys: list[str]
) -> list[Answer]:
    """The answers already given under these keys: those of the first so many items."""
    # One more shows whether the first try was a longer batch.
    beyond = _retry_key(keys[0].rpartition("#")[0], len(keys))
    with service.db.read() as db:
        own = predictions.c.model_id == models.find(db, model).id, predictions.c.key_id == key.id
        query = select(predictions).where(*own, predictions.c.idempotency.in_([*keys, beyond]))
        rows = sorted(db.execute(query), key=lambda row: row.idempotency)
    answers = as_given(service, rows, case_values=key.case_values)
    for row, answer, item, retry in zip(rows, map(orjson.loads, answers), items, keys, strict=False):
        same = (
            len(rows) <= len(items)
            and row.idempotency == retry
            and Figures(*orjson.loads(row.figures)).supplied_probabilities == item.get("probabilities")
            and orjson.loads(row.features) == item["features"]
            and row.reference == item.get("reference")
            and row.shadow == (options.get("mode") == "shadow")
            and answer["version"] == options.get("version", answer["version"])
            and Labels([answer["solution"]]).position(item.get("solution", answer["solution"])) == 0
        )
        if not same:
            raise Conflict("This `Idempotency-Key` was used for a different request. Give each its own.")
    return answers
